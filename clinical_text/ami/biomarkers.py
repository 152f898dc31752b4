"""The biomarkers: their upper limits of normal, and how their values move."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files

from clinical_text.ami.lexicon import plain_name
from clinical_text.ami.passage import Measurement
from hetev_core.errors import DataError

ANALYTES = ("troponin_t", "troponin_i", "troponin", "ck_mb", "ck", "myoglobin", "cardiac_markers")
SPECIFIC = {"troponin_t", "troponin_i", "troponin", "ck_mb", "cardiac_markers"}
"""Those that count towards the criterion."""

SCALES = {"ng/mL": ("ng/mL", 1), "ng/L": ("ng/mL", 1e-3), "U/L": ("U/L", 1)}
_TROPONIN_UNITS = {"ng/ml": "ng/mL", "ug/l": "ng/mL", "µg/l": "ng/mL", "ng/l": "ng/L", "pg/ml": "ng/L"}
_BARE = "bare"
_CHANGE = 1.2  # The Universal Definition's working test of a rise or fall is a change of over 20%.


class Limits:
    """Upper limits of normal.

    Args:
        changes: Each reads like `troponin T=14 ng/L`.
        troponin_unit: `ng/mL` or `ng/L`, the unit of a troponin that a note gives without one.
    """

    def __init__(self, changes: Iterable[str] = (), troponin_unit: str | None = None) -> None:
        self.troponin_unit = _TROPONIN_UNITS.get(troponin_unit.strip().lower()) if troponin_unit else None
        if troponin_unit and not self.troponin_unit:
            raise DataError(f"The unit of a bare troponin should be ng/mL or ng/L, not {troponin_unit!r}.")
        self.table = tomllib.loads(files(__package__).joinpath("limits.toml").read_text("utf-8"))
        names, units = {plain_name(name): name for name in self.table}, {unit.lower(): unit for unit in SCALES}
        for change in changes:
            parts = re.fullmatch(r"([^=]+)=\s*(\d*\.?\d+)\s*(\S+)\s*", change)
            if not parts or plain_name(parts[1]) not in names or parts[3].lower() not in units:
                raise DataError(
                    f"The limit {change!r} should read like 'troponin T=14 ng/L'. The tests are "
                    f"{', '.join(self.table)}, and the units {', '.join(SCALES)}."
                )
            analyte = names[plain_name(parts[1])]
            unit, scale = SCALES[units[parts[3].lower()]]
            for name in ("troponin_t", "troponin_i", analyte) if analyte == "troponin" else (analyte,):
                self.table[name] = {**self.table[name], unit: float(parts[2]) * scale}
                self.table[name].pop(_BARE, None)

    def exceeded(self, analyte: str, result: Measurement) -> bool | None:
        limits = self.table.get(analyte, {})
        if result.unit is None:
            return is_above(result, limits.get(_BARE) or next(iter(limits.values()), None))
        unit, scale = SCALES.get(result.unit, (None, 1))
        return is_above(result, limits[unit] / scale if unit in limits else None)


def is_above(result: Measurement, limit: float | None) -> bool | None:
    if result.comparison == "<":  # below what the assay detects
        return False
    if limit is None or (result.comparison == ">" and result.value < limit):
        return None
    return result.comparison == ">" or result.value > limit * (1 + 1e-9)


def trend(series: Iterable[Sequence[Measurement]]) -> str:
    """`rise`, `fall`, `rise and fall` or `flat`, over each analyte's values in order. Empty without two values."""
    moves: set[str] = set()
    for results in series:
        scaled = [(*SCALES.get(result.unit or "", (None, 1)), result.value) for result in results]
        values = [value * scale for unit, scale, value in scaled if unit == scaled[0][0]]
        lowest = highest = values[0] if values else 0
        for value in values[1:]:
            moves.add("flat")
            if value > lowest * _CHANGE:
                moves.add("rise")
            if value < highest * (2 - _CHANGE):
                moves.add("fall")
            lowest, highest = min(lowest, value), max(highest, value)
    return " and ".join(move for move in ("rise", "fall") if move in moves) or "".join(moves)
