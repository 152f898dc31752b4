"""Which of a source's codes are concepts, and how their values convert."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

from hetev_core.errors import DataError
from tfrecords_spec.concepts.catalogue import CONCEPTS, Concept, Conversion, as_concept_name, concept_named
from tfrecords_spec.concepts.units import plain_unit

_WITH_UNIT = re.compile(r"(.*[^/])//(.+)", re.S)


class ConceptRow(msgspec.Struct, frozen=True):
    """A row of the user's `--concepts` file."""

    code: str
    concept: str | None  # None keeps the code raw, even if hetev knows it
    unit: str | None = None  # by default, the unit that the code ends in


class LowValues(msgspec.Struct, frozen=True):
    """For a code that holds two tests: its values `under` a limit belong to another concept."""

    under: float
    concept: str


class Match(NamedTuple):
    concept: Concept
    conversion: Conversion
    low_values: LowValues | None = None


class ConceptMap:
    """Finds a code's concept: in the user's rows, else in the source's known codes, else by the concept's own name.

    Args:
        layouts: The layouts whose codes may occur, such as `["MIMIC-IV"]`.
        rows: The user's own mapping.

    Example:
        >>> ConceptMap(["MIMIC-IV"]).find("CHART//223761//°f").concept.name
        'temperature'
    """

    def __init__(self, layouts: Iterable[str], rows: Sequence[ConceptRow] = ()) -> None:
        chosen = set(layouts)
        self._sources = [source for source in _source_codes() if not source.layouts or chosen & set(source.layouts)]
        self._rows = {row.code: row for row in rows}
        self._found: dict[str, Match | None] = {}

    def find(self, code: str) -> Match | None:
        """None for a code that stays raw. A mapped code whose unit cannot be converted is an error."""
        if code not in self._found:
            self._found[code] = self._look_up(code)
        return self._found[code]

    def check(self, codes: Sequence[str]) -> list[str]:
        """Stops at any of a source's codes whose unit cannot be converted. Returns the user's codes that it lacks."""
        present = set(codes)
        for code in codes:
            self.find(code)
            present.add(split_unit(code)[0])
        return [code for code, row in self._rows.items() if row.concept and code not in present]

    def _look_up(self, code: str) -> Match | None:
        name, unit = split_unit(code)
        if row := self._rows.get(code) or self._rows.get(name):
            # A unit that the records give for each row outranks the one given for all rows of that name.
            unit_of_code = row.unit if row.unit and (row.code == code or not plain_unit(unit)) else unit
            return converted(code, concept_named(row.concept), unit_of_code) if row.concept else None
        for source in self._sources:
            if match := source.find(code):
                return match
        concept = CONCEPTS.get(as_concept_name(name))
        conversion = concept.conversion_from(unit) if concept else None
        return Match(concept, conversion) if concept and conversion else None


def split_unit(code: str) -> tuple[str, str | None]:
    """`Creatinine//umol/L` gives `Creatinine` and `umol/L`."""
    parts = _WITH_UNIT.fullmatch(code)
    return (parts[1], parts[2]) if parts else (code, None)


def converted(code: str, concept: Concept, unit: str | None) -> Match:
    """The match for a code that is known to be this concept, or else an error about its unit."""
    if conversion := concept.conversion_from(unit):
        return Match(concept, conversion)
    problem = f"its unit {unit!r} cannot be converted to {concept.unit}" if unit and plain_unit(unit) else "has no unit"
    raise DataError(
        f"The code {code[:80]!r} is {concept.name}, but {problem}. In a --concepts file, give that code a row with "
        f"the unit {concept.known_units()}, or with no concept to keep it raw."
    )


class _SourceCodes(msgspec.Struct, dict=True, forbid_unknown_fields=True):
    """A file of the folder codes/."""

    layouts: list[str]  # empty for all
    pattern: str  # of a whole code, with the groups `item` and, where codes have one, `unit`
    documented_units: bool  # whether an item without a usable unit label is known to be in its concept's unit
    codes: dict[str, list[str]]  # each concept's items
    units: dict[str, str] = {}  # the items that are in another unit, whatever their label
    low_values: dict[str, LowValues] = {}

    def __post_init__(self) -> None:
        self._concepts = {item: CONCEPTS[name] for name, items in self.codes.items() for item in items}

    def find(self, code: str) -> Match | None:
        parts = re.fullmatch(self.pattern, code)
        if not parts or not (concept := self._concepts.get(parts["item"])):
            return None
        unit = self.units.get(parts["item"]) or parts.groupdict().get("unit")
        conversion = concept.conversion_from(unit)
        if self.documented_units:
            return Match(concept, conversion or Conversion(), self.low_values.get(parts["item"]))
        if not conversion and not plain_unit(unit):
            return None  # A creatinine with no unit could be in either, so it is never pooled with the rest.
        return converted(code, concept, unit)


@cache
def _source_codes() -> list[_SourceCodes]:
    folder = files("tfrecords_spec.concepts").joinpath("codes")
    texts = [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name)]
    return [msgspec.convert(tomllib.loads(text), _SourceCodes) for text in texts]
