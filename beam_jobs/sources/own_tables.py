"""A hospital's own export: one table of events, or a folder or workbook of long and wide tables, patients and stays."""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import permutations
from pathlib import PurePath
from typing import Self

import numpy as np

from beam_jobs.facts import DEATH, FactRows, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.deaths import settled_by_deaths
from beam_jobs.sources.event_table import add_canonical_events
from beam_jobs.sources.rows import Rows, Times
from beam_jobs.tables import TableReader, check_single_copies, sheet_paths
from hetev_core.errors import DataError
from hetev_core.tables import EXTENSION, is_table
from tfrecords_spec.coded import MISSING, Mask
from tfrecords_spec.exports import INPUT, ROLES, Shape, no_events, shape_events, understand
from tfrecords_spec.exports.contents import as_text
from tfrecords_spec.exports.roles import DEAD, NO, YES
from tfrecords_spec.histories import ADMISSION, DIED, ELSEWHERE, HOME, ICU_STAY, UNKNOWN
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import starts
from tfrecords_spec.timeline import DAY

_HOME = r"^(discharged? (to )?)?(own |patient's )?home|^(routine|usual (place of )?residence|alive|survived)$"


@dataclass(frozen=True)
class OwnTables(Source):
    files: Files
    settings: Settings

    layout = "event table"

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        if list(files) == [path] or any(character in path for character in "*?"):
            return cls(files, settings) if all(map(is_table, files)) else None
        tables = {file: size for file, size in files.items() if is_table(file) and not file.lower().endswith(".txt")}
        folder = cls(tables, settings)
        return folder if any(shape.has_events for shape, _ in folder.shapes.values()) else None

    @cached_property
    def shapes(self) -> dict[str, tuple[Shape, Files]]:
        """By each table's name. Files with the same header are shards of one table."""
        check_single_copies(self.files)
        reader, files = TableReader(ROLES, self.settings.reading), sheet_paths(self.files)
        found: dict[str, tuple[Shape, dict[str, int]]] = {}
        by_header: dict[tuple[str, ...], str] = {}
        ids: dict[str, set[str]] = {}
        for path, size in files.items():
            if by_header and (name := by_header.get(tuple(reader.header(path)))):
                found[name][1][path] = size
                continue
            name, first_rows = _table_name(path), reader.first_rows(path)
            code = name if len(files) > 1 else ""
            shape = understand(path, first_rows, self.settings.reading, code, for_run=self.settings.for_run)
            name = path if name in found else name
            found[name] = shape.in_five_columns() if self.settings.five_columns else shape, {path: size}
            if not shape.only_code:
                by_header[tuple(shape.header)] = name
            if not shape.not_read:
                ids[path] = set(as_text(dict(first_rows)[shape.roles["subject_id"]]).values.to_pylist())
        _check_leading_zeros(ids)
        return {"events": next(iter(found.values()))} if len(found) == 1 else dict(found)

    @cached_property
    def roles(self) -> set[str]:
        return {role for shape, _ in self.shapes.values() for role in shape.roles}

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        has_admissions = "admission_time" in self.roles and "discharge_time" in self.roles
        has_icu_stays = "icu_start" in self.roles and "icu_end" in self.roles
        return Traits(
            stays=tuple(unit for unit, has in [(ADMISSION, has_admissions), (ICU_STAY, has_icu_stays)] if has)
        )

    def tables(self) -> list[Table]:
        if not any(shape.has_events for shape, _ in self.shapes.values()):
            shape, files = next(iter(self.shapes.values()))
            raise no_events(next(iter(files)), shape)
        headers = [name for shape, _ in self.shapes.values() for name in shape.header]
        return [
            _OwnTable(name, files, shape.columns, partial(self._convert, shape), len(self.shapes) == 1, headers)
            for name, (shape, files) in self.shapes.items()
            if not shape.not_read
        ]

    def understanding(self) -> list[tuple[str, str, str]]:
        lines = [(name, *line) for name, (shape, _) in self.shapes.items() for line in shape.description()]
        if self.traits.stays and "disposition" not in self.roles and self.roles & {"died", "death_time"}:
            name = next(name for name, (shape, _) in self.shapes.items() if shape.has_stays)
            lines.append((name, "(no disposition)", "all who left alive count as discharged home"))
        return lines

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        """A stay may be repeated on many rows, and in several tables of which only one has its end or its outcome."""
        admissions, icu_stays = _merged(facts.of(ADMISSION)), _merged(facts.of(ICU_STAY))
        # A table may say of each of a patient's admissions that they died, some time.
        readmitted = ~starts(admissions["subject"])[1:] & (admissions["start"][1:] > admissions["end"][:-1] + DAY)
        admissions["value"][:-1][readmitted & (admissions["value"][:-1] == DIED)] = self._survived
        if "death_time" in self.roles:
            admissions = settled_by_deaths(admissions, facts.of(DEATH), self._survived)
        return admissions, icu_stays

    @property
    def _survived(self) -> int:
        return ELSEWHERE if "disposition" in self.roles else HOME

    def _convert(self, shape: Shape, rows: Rows) -> None:
        if shape.has_stays:
            self._add_stays(shape, rows)
        if "death_time" in shape.roles:
            death = rows.known("death_time")
            rows.add_deaths(death, starts(rows.subject.indices, death))
        for batch in shape_events(shape, rows.batch):
            add_canonical_events(rows, batch, meds=False, untimed_codes=[name.strip() for name in shape.untimed])

    def _add_stays(self, shape: Shape, rows: Rows) -> None:
        def times(role: str) -> Times:
            return rows.integers(role) if role in shape.roles else np.full(len(rows.kept), MISSING)

        def says(role: str, pattern: str) -> Mask:
            return rows.text(role).matches(pattern) if role in shape.roles else np.zeros(len(rows.kept), bool)

        admission = rows.text("admission_id") if "admission_id" in shape.roles else None
        entered, left = times("icu_start"), times("icu_end")
        is_new = starts(rows.subject.indices, entered, left)
        linked = admission if "admission_time" in shape.roles else None  # Elsewhere the id may be the ICU stay's own.
        rows.add_icu_stays(entered, left, is_new & (entered != MISSING), admission=linked)

        start, end = times("admission_time"), times("discharge_time")
        if "admission_time" not in self.roles:  # An export of an ICU: its stays stand for the admissions.
            start, end = entered, np.where(end == MISSING, left, end)
        died = says("died", f"{YES}|{DEAD}") | says("disposition", DEAD)
        home = says("disposition", _HOME) & ~says("disposition", "hospice")
        outcome = np.select(
            [died, home, says("disposition", "."), says("died", NO)], [DIED, HOME, ELSEWHERE, self._survived], UNKNOWN
        )
        outcome[(end == MISSING) & ~died & bool({"discharge_time", "icu_end"} & set(shape.roles))] = UNKNOWN
        is_new = starts(rows.subject.indices, start, end, outcome)
        site = rows.text("site") if "site" in shape.roles else None
        rows.add_admissions(start, end, outcome, is_new & (start != MISSING), id=admission, site=site)


@dataclass(frozen=True)
class _OwnTable(Table):
    all_headers: list[str] = field(default_factory=list)

    @property
    def roles(self) -> list[str]:
        return [*ROLES, INPUT]

    def check(self, reader: TableReader) -> list[str]:
        """Understanding the table has checked it."""
        return self.all_headers


def _table_name(path: str) -> str:
    file = PurePath(path)
    name = path.rpartition("#")[2] if re.search(r"\.xlsx#", path, re.I) else EXTENSION.sub("", file.name)
    return file.parent.name if re.match(r"\d|part[-_]?\d", name) else name  # A shard goes by its folder.


def _check_leading_zeros(ids: dict[str, set[str]]) -> None:
    """A spreadsheet turns 0017 into 17, who is someone else. `ids` has the first ones of each table."""
    padded = {path: {id for id in found if re.fullmatch(r"0\d+", id)} for path, found in ids.items()}
    for path, other in permutations(ids, 2):
        stripped = {id.lstrip("0"): id for id in padded[path]}
        if not padded[other] and (shared := (stripped.keys() & ids[other]) - ids[path]):
            raise DataError(
                f"{path} has the subject {stripped[min(shared)]}, and {other} has {min(shared)}. They would be two "
                "people. If the leading zeros were lost, as in a spreadsheet, write the ids alike in both."
            )


def _merged(stays: FactRows) -> FactRows:
    """One row for each patient and start, with what any of its rows knows. `stays` is in order."""
    first = np.flatnonzero(starts(stays["subject"], stays["start"]))
    merged = stays[first]
    if len(first):
        for name in ("end", "id", "text", "value"):
            merged[name] = np.maximum.reduceat(stays[name], first)
        merged["value"][np.logical_or.reduceat(stays["value"] == DIED, first)] = DIED
    return merged
