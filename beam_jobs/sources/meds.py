"""A dataset in the Medical Event Data Standard. The built-in tasks read the codes of MIMIC's conversion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from beam_jobs.facts import DEATH, FactRows, Facts
from beam_jobs.files import list_files
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.event_table import add_table_events
from beam_jobs.sources.mimic_tables import HOME_LOCATIONS
from beam_jobs.sources.rows import Rows
from beam_jobs.stays import ended_by_death
from beam_jobs.tables import TableReader
from hetev_core.tables import VERBATIM
from tfrecords_spec.coded import MISSING
from tfrecords_spec.event_columns import MEDS_COLUMNS
from tfrecords_spec.event_table import MEDS_LAYOUT
from tfrecords_spec.histories import ADMISSION, DIED, ELSEWHERE, HOME, ICU_STAY, NEVER, UNKNOWN
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import at, search_by_patient, starts
from tfrecords_spec.timeline import DAY

_MARKERS = ("HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", "ICU_ADMISSION", "ICU_DISCHARGE")
_SHARD = re.compile(r"(.*)/data/.*\.parquet")


@dataclass(frozen=True)
class Meds(Source):
    data: Files
    codes: Files
    splits: Files

    layout = MEDS_LAYOUT
    traits = Traits(stays=(ADMISSION, ICU_STAY), dates="shifted")  # MEDS does not say, and open data sets are.

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        def parquet(among: Files, start: str) -> Files:
            return {file: size for file, size in among.items() if file.startswith(start) and file.endswith(".parquet")}

        root, metadata = path, files
        if not parquet(files, f"{root}/data/"):
            # Some of a dataset's shards, named by a pattern, by their folder or singly.
            shard = _SHARD.fullmatch(next(iter(files)))
            if not shard or len(parquet(files, f"{shard[1]}/data/")) < len(files):
                return None
            root, metadata = shard[1], list_files(f"{shard[1]}/metadata")
            if not any(
                re.search(r"/(dataset\.json|codes\.parquet|subject_splits\.parquet)$", file) for file in metadata
            ):
                return None
        codes, splits = (parquet(metadata, f"{root}/metadata/{name}.") for name in ("codes", "subject_splits"))
        return cls(parquet(files, f"{root}/data/"), codes, splits)

    def tables(self) -> list[Table]:
        return [Table("data", self.data, MEDS_COLUMNS, _convert)]

    def split_files(self) -> Files:
        return self.splits

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        admitted, discharged, entered, left = map(facts.of, _MARKERS)
        deaths = facts.of(DEATH)
        # A death with only a date may have followed a discharge on that day.
        admissions = ended_by_death(_paired(admitted, discharged), deaths[deaths["start"] % DAY != 0])
        return admissions, _paired(entered, left)

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        reader = TableReader({"code": VERBATIM, "description": VERBATIM.optional})
        wanted = set(codes)
        names: dict[str, str | None] = {}
        for path in self.codes:
            for batch in reader.batches(path):
                names |= {row["code"]: row["description"] for row in batch.to_pylist() if row["code"] in wanted}
        return [(kind, names.get(code) or code) for kind, code in super().describe(codes)]


def _convert(rows: Rows) -> None:
    add_table_events(rows, meds=True)
    code, time = rows.text("code"), rows.integers("time")
    died, home = code.matches("^HOSPITAL_DISCHARGE//DIED$"), code.matches(f"^HOSPITAL_DISCHARGE//{HOME_LOCATIONS}$")
    outcome = np.select([died, home], [DIED, HOME], ELSEWHERE)
    for marker in _MARKERS:
        if (is_marker := code.matches(f"^{marker}(//|$)")).any():
            rows.add_stay_facts(marker, is_marker & (time != MISSING), start=time, value=outcome)


def _paired(entries: FactRows, exits: FactRows) -> FactRows:
    """MEDS has no stay ids, so each entry takes the first exit that comes before the patient's next entry.

    An entry without one has no known end, and so a missing or backwards exit disturbs no other stay.
    """
    entries = entries[starts(entries["subject"], entries["start"])]
    exits = exits[starts(exits["subject"], exits["start"], exits["value"])]
    patient, is_first = entries["subject"], starts(entries["subject"])
    next_entry = np.where(np.roll(is_first, -1), NEVER, np.roll(entries["start"], -1))
    first = search_by_patient(exits["subject"], exits["start"], patient, entries["start"])
    count = search_by_patient(exits["subject"], exits["start"], patient, next_entry) - first
    # Two exits after a stay that had none: the two stays overlap, and nothing says which exit is whose.
    overlaps = (count > 1) & (np.roll(count, 1) == 0) & ~is_first
    has_end = (count > 0) & ~overlaps
    entries["end"] = np.where(has_end, at(exits["start"], first, MISSING), MISSING)
    entries["value"] = np.where(has_end, at(exits["value"], first, UNKNOWN), UNKNOWN)
    return entries
