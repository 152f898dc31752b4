"""The OMOP Common Data Model, versions 5.3 and 5.4."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow.compute as pc

from beam_jobs.facts import DEATH, FactRows, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.deaths import settled_by_deaths
from beam_jobs.sources.omop_tables import COLUMNS, OmopTables
from beam_jobs.sources.omop_vocabulary import PATIENT_DIED, concept_names, read_vocabulary
from beam_jobs.tables import TableReader, named_tables
from hetev_core.errors import DataError
from hetev_core.tables import TEXT
from tfrecords_spec.coded import MISSING
from tfrecords_spec.histories import ADMISSION, ELSEWHERE, HOME, ICU_STAY
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import starts
from tfrecords_spec.timeline import HOUR

_VOCABULARY = ("concept", "2b_concept")  # The MIMIC conversion keeps its own concepts apart.
_CODE = re.compile(r"(?:BILLED//)?([A-Z]+)//(\d+)(?://(.*))?")


@dataclass(frozen=True)
class Omop(Source):
    files: dict[str, dict[str, int]]  # by table
    settings: Settings

    layout = "OMOP"
    backdated = "^(CONDITION|PROCEDURE|OBSERVATION)//"  # Many sites give billed codes the type of any other record.

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        found = named_tables(files, [*COLUMNS, *_VOCABULARY, "cdm_source"])
        is_omop = any(name.endswith(("_occurrence", "_exposure")) for name in found)
        if not is_omop and "person" in found:
            reader = TableReader(COLUMNS["person"], settings.reading)
            is_omop = "gender_concept_id" in [name.lower() for name in reader.header(next(iter(found["person"])))]
        if not is_omop or len(files) == 1:
            return None
        if "person" not in found:
            raise DataError(f"{path} looks like OMOP, but has no person.csv (plain, .gz or .parquet).")
        return cls(found, settings)

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        stays = (ADMISSION, ICU_STAY) if "visit_occurrence" in self.files else ()
        return Traits(stays=stays, dates="shifted" if self._is_mimic else "real")

    def tables(self) -> list[Table]:
        rules = OmopTables(read_vocabulary(self._concept_files, self.settings.reading))
        present = [name for name in COLUMNS if name in self.files]
        return [_OmopTable(name, self.files[name], COLUMNS[name], partial(rules.convert, name)) for name in present]

    def missing_tables(self) -> list[str]:
        return [name for name in (*COLUMNS, "concept") if name not in self.files]

    def understanding(self) -> list[tuple[str, str, str]]:
        if self._survived == HOME:
            return [
                ("visit_occurrence", "", "it names no destinations, so all who left alive count as discharged home")
            ]
        return []

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        parts = {code: _CODE.fullmatch(code) for code in codes}
        wanted = [int(match[2]) for match in parts.values() if match]
        names = concept_names(self._concept_files, self.settings.reading, wanted)
        described = []
        for (kind, code), match in zip(super().describe(codes), parts.values(), strict=True):
            name = match and names.get(int(match[2]))
            unit = f" ({match[3]})" if match and match[3] else ""
            described.append((kind.lower() if "//" in code else "visit", f"{name}{unit}" if name else code))
        return described

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        admissions = facts.of(ADMISSION)
        if self._records_deaths:
            admissions = settled_by_deaths(admissions, facts.of(DEATH), self._survived)
        return admissions, _joined_up(facts.of(ICU_STAY))

    @property
    def _concept_files(self) -> Files:
        return {path: size for name in _VOCABULARY for path, size in self.files.get(name, {}).items()}

    @cached_property
    def _is_mimic(self) -> bool:
        reader = TableReader({"cdm_source_name": TEXT.optional}, self.settings.reading)
        names = reader.read(*self.files.get("cdm_source", ()))["cdm_source_name"].to_pylist()
        return any("mimic" in name.lower() for name in names if name)

    @cached_property
    def _records_deaths(self) -> bool:
        """Without a table of deaths that has rows, a patient's absence from it says nothing."""
        reader = TableReader(COLUMNS["death"], self.settings.reading)
        return any(len(batch) for path in self.files.get("death", ()) for batch in reader.batches(path))

    @cached_property
    def _survived(self) -> int:
        """The outcome of one who left alive for an unrecorded place. Many conversions record no place at all."""
        name = "discharged_to_concept_id"
        reader = TableReader({name: COLUMNS["visit_occurrence"][name]}, self.settings.reading)
        if "visit_occurrence" not in self.files:
            return ELSEWHERE
        batches = (batch for path in self.files["visit_occurrence"] for batch in reader.batches(path))
        alive = (pc.and_(pc.greater(batch[name], 0), pc.not_equal(batch[name], PATIENT_DIED)) for batch in batches)
        return ELSEWHERE if any(recorded.true_count for recorded in alive) else HOME


class _OmopTable(Table):
    def check(self, reader: TableReader) -> list[str]:
        path = next(iter(self.files))
        if "start_date" in self.columns and not {"start_date", "start_datetime"} & reader.check_header(path).keys():
            raise DataError(f"{path} has no column {self.columns['start_date'].other_names[0]}, nor its datetime.")
        return super().check(reader)


def _joined_up(stays: FactRows) -> FactRows:
    """A move from one bed or unit of intensive care to another, within an hour, continues the stay."""
    continues = ~starts(stays["subject"], stays["id"])
    continues[1:] &= (stays["end"][:-1] != MISSING) & (stays["start"][1:] - HOUR <= stays["end"][:-1])
    first = np.flatnonzero(~continues)
    joined = stays[first]
    if len(first):
        last_end = stays["end"][np.append(first[1:], len(stays)) - 1]
        joined["end"] = np.where(last_end == MISSING, MISSING, np.maximum.reduceat(stays["end"], first))
    return joined
