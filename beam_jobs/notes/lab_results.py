"""Which troponin and CK-MB results belong to a case."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clinical_text.ami.cases import LabResult

EMERGENCY_ROOM = timedelta(hours=24)
"""Blood drawn this long before the admission belongs to it."""
WITHOUT_STAYS = timedelta(days=14)
"""Where the records have no admissions, a case has the results of this long before its note."""
_WRITTEN_WITHIN = timedelta(days=7)  # of discharge

RESULTS = pa.schema(
    {
        "subject_id": pa.string(),
        "hadm_id": pa.string(),
        "time": pa.timestamp("us"),
        "analyte": pa.string(),
        "value": pa.float64(),  # in ng/mL
        "comparison": pa.string(),
        "flagged": pa.bool_(),
    }
)
STAYS = pa.schema(
    {"subject_id": pa.string(), "hadm_id": pa.string(), "start": pa.timestamp("us"), "end": pa.timestamp("us")}
)
_Row = dict[str, Any]


class _BySubject:
    def __init__(self, table: pa.Table, time: str) -> None:
        self.table = table.sort_by([("subject_id", "ascending"), (time, "ascending")]).combine_chunks()
        subjects, counts = pc.value_counts(self.table["subject_id"]).flatten()
        sizes = counts.to_numpy()
        self.places = dict(zip(subjects.to_pylist(), zip(np.cumsum(sizes) - sizes, sizes, strict=True), strict=True))

    def rows(self, subject: str | None) -> list[_Row]:
        return self.table.slice(*self.places[subject]).to_pylist() if subject in self.places else []


@dataclass
class LabResults:
    """Holds these tests alone, which are about 1% of a hospital's labs."""

    results: _BySubject
    stays: _BySubject
    patients: dict[str, str]  # by admission
    remarks: list[str]
    unplaced: int = 0  # cases of patients with results, whose admission could not be found

    @classmethod
    def of_tables(cls, results: pa.Table, stays: pa.Table, remarks: list[str]) -> "LabResults":
        """From RESULTS and STAYS."""
        both = pa.concat_tables(table.select(["hadm_id", "subject_id"]) for table in (results, stays)).drop_null()
        patients = dict(zip(*both.group_by(both.column_names).aggregate([]).to_pydict().values(), strict=True))
        return cls(_BySubject(results, "time"), _BySubject(stays, "start"), patients, remarks)

    def of(self, subject_id: str | None, hadm_id: str | None, noted: datetime | None) -> list[LabResult]:
        """A case's results in time order: those that carry its admission's id, or that were drawn during it."""
        subject_id = subject_id or self.patients.get(hadm_id or "")
        rows = self.results.rows(subject_id)
        if not rows:
            return []
        stays = self.stays.rows(subject_id)
        stay = _stay_of(stays, hadm_id, noted)
        if stay:
            hadm_id, first, last = stay["hadm_id"], stay["start"] - EMERGENCY_ROOM, _end_of(stay, stays, noted)
        elif noted and not stays:
            first, last = noted - WITHOUT_STAYS, _end_of_day(noted)
        else:
            first, last = datetime.max, datetime.min

        def belongs(row: _Row) -> bool:
            return row["hadm_id"] == hadm_id if row["hadm_id"] and hadm_id else first <= row["time"] <= last

        found = [LabResult(*(row[name] for name in LabResult._fields)) for row in rows if belongs(row)]
        if not found and first > last:
            self.unplaced += 1
        return found


def _stay_of(stays: list[_Row], hadm_id: str | None, noted: datetime | None) -> _Row | None:
    """The stay with that id, or else the last that began by the note's date."""
    if hadm_id and any(stay["hadm_id"] for stay in stays):
        return next((stay for stay in stays if stay["hadm_id"] == hadm_id), None)
    if not noted:
        return None
    begun = [stay for stay in stays if stay["start"] <= _end_of_day(noted)]
    if not begun or (begun[-1]["end"] and noted > begun[-1]["end"] + _WRITTEN_WITHIN):
        return None
    may_be_a_readmission = len(begun) > 1 and begun[-1]["start"] >= noted
    return None if may_be_a_readmission else begun[-1]


def _end_of(stay: _Row, stays: list[_Row], noted: datetime | None) -> datetime:
    """Where the records give no discharge, the day of the note stands for it, but never the next admission."""
    if stay["end"]:
        return stay["end"]
    later = [other["start"] - EMERGENCY_ROOM for other in stays if other["start"] > stay["start"]]
    return min([_end_of_day(noted) if noted else stay["start"] + WITHOUT_STAYS, *later])


def _end_of_day(time: datetime) -> datetime:
    return datetime.combine(time.date(), datetime.max.time())
