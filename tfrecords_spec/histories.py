"""All that tasks are made from: the timelines, and the stays, outcomes and true times that no model reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.coded import MISSING, Mask, Text, integers
from tfrecords_spec.ragged import at, search_by_patient
from tfrecords_spec.timeline import Timelines

ADMISSION, ICU_STAY = "admission", "icu_stay"
OUTCOMES = ("unknown", "died", "home", "elsewhere")
UNKNOWN, DIED, HOME, ELSEWHERE = range(len(OUTCOMES))
NEVER = np.iinfo(np.int64).max

EVENT_ROWS = pa.schema(
    [
        ("patient", pa.int32()),
        ("happened", pa.timestamp("us")),
        ("admission", pa.int32()),  # the row among the admissions, or -1
        ("code", pa.string()),
        ("value", pa.float32()),  # the main one
        ("category_0", pa.string()),
        ("category_1", pa.string()),
    ]
)
OWN_LABELS = pa.schema(
    [("name", pa.string()), ("patient", pa.int32()), ("time", pa.timestamp("us")), ("label", pa.bool_())]
)
BILLED = "BILLED"
"""Starts the code of an event that was assigned after discharge."""


@dataclass(frozen=True)
class Stays:
    """Admissions, or ICU stays, sorted by patient and start."""

    patient: NDArray[np.int32]
    start: NDArray[np.int64]
    end: NDArray[np.int64]  # the earlier of death and discharge; MISSING where unknown
    admission: NDArray[np.int32]  # the row among the admissions, or -1. An admission has its own
    outcome: NDArray[np.int8]  # of an admission, as a position in OUTCOMES
    id: pa.StringArray  # the admission's, as the source gives it
    site: pa.StringArray  # the hospital, where the source names one

    def __len__(self) -> int:
        return len(self.patient)

    def last_begun(self, patient: NDArray[np.integer], time: NDArray[np.int64]) -> NDArray[np.int64]:
        """The row of each patient's last stay that began at or before the time, or -1."""
        row = search_by_patient(self.patient, self.start, patient, time) - 1
        return np.where(at(self.patient, row, -1) == patient, row, -1)

    def to_table(self, unit: str, subject_id: pa.Array) -> pa.Table:
        return pa.table(
            {
                "unit": pa.repeat(unit, len(self)),
                "subject_id": subject_id.take(self.patient),
                "patient": self.patient,
                "start": timestamps(self.start),
                "end": timestamps(self.end),
                "admission": self.admission,
                "admission_id": self.id,
                "outcome": pa.array(OUTCOMES).take(self.outcome),
                "site": self.site,
            }
        )

    @classmethod
    def from_table(cls, unit: str, table: pa.Table) -> "Stays":
        table = table.filter(pc.equal(table["unit"], unit))
        return cls(
            patient=table["patient"].to_numpy(),
            start=integers(table["start"]),
            end=integers(table["end"]),
            admission=table["admission"].to_numpy(),
            outcome=pc.index_in(table["outcome"], pa.array(OUTCOMES)).to_numpy().astype(np.int8),
            id=table["admission_id"].combine_chunks(),
            site=table["site"].combine_chunks(),
        )


@dataclass(frozen=True)
class Histories:
    """A shard's patients. A `patient` is a row of `timelines`."""

    timelines: Timelines  # up to death in hospital
    happened: NDArray[np.int64]  # by event: when blood was drawn, say, where `timelines.time` has the result's time
    admission: NDArray[np.int32]  # by event: the row among the admissions, or -1
    late_events: pa.Table  # EVENT_ROWS of those that happened before death and became known after it
    own_labels: pa.Table  # OWN_LABELS that came with the source, sorted by patient and time
    admissions: Stays
    icu_stays: Stays
    death: NDArray[np.int64]  # by patient, in hospital or after it; NEVER where none is on record
    split: pa.StringArray  # by patient: the default split, or null for one whom a splits file leaves out

    def stays(self, unit: str) -> Stays:
        return self.admissions if unit == ADMISSION else self.icu_stays

    @cached_property
    def last_known(self) -> NDArray[np.int64]:
        """The time of each patient's last event, or MISSING. Billing codes come when the patient has long left."""
        timelines = self.timelines
        own = np.flatnonzero(~Text(timelines.code, timelines.strings).matches(f"^{BILLED}//"))
        bounds = own.searchsorted(timelines.bounds)
        last = np.full(len(timelines), MISSING)
        has_events = np.diff(bounds) > 0
        last[has_events] = timelines.time[own[bounds[1:][has_events] - 1]]
        return last

    def events(self, wanted: Callable[[Text], Mask]) -> pa.Table:
        """EVENT_ROWS of the events whose codes are `wanted`: by patient, then as they happened and became known."""
        positions = np.flatnonzero(wanted(Text(self.timelines.code, self.timelines.strings)))
        late = self.late_events.filter(wanted(Text.of(self.late_events["code"].combine_chunks())))
        found = pa.concat_tables([event_rows(self.timelines, self.happened, self.admission, positions), late])
        return found.sort_by([("patient", "ascending"), ("happened", "ascending")]).combine_chunks()

    def to_tables(self, subject_id: pa.Array) -> dict[str, pa.Table]:
        """What a shard stores beside its timelines, by the name of the file. `subject_id` is as outputs write it."""
        death = timestamps(np.where(self.death == NEVER, MISSING, self.death))
        # Delays take few distinct values, and so little room.
        delay = pa.array(self.timelines.time - self.happened, pa.duration("us"))
        return {
            "patients": pa.table({"subject_id": subject_id, "split": self.split, "death": death}),
            "stays": pa.concat_tables(self.stays(unit).to_table(unit, subject_id) for unit in (ADMISSION, ICU_STAY)),
            "origins": pa.table({"delay": delay, "admission": self.admission}),
            "late_events": self.late_events,
            "own_labels": self.own_labels,
        }

    @classmethod
    def from_tables(cls, timelines: Timelines, tables: Mapping[str, pa.Table]) -> "Histories":
        death = integers(tables["patients"]["death"])
        return cls(
            timelines=timelines,
            happened=timelines.time - integers(tables["origins"]["delay"]),
            admission=tables["origins"]["admission"].to_numpy(),
            late_events=tables["late_events"],
            own_labels=tables["own_labels"],
            admissions=Stays.from_table(ADMISSION, tables["stays"]),
            icu_stays=Stays.from_table(ICU_STAY, tables["stays"]),
            death=np.where(death == MISSING, NEVER, death),
            split=tables["patients"]["split"].combine_chunks(),
        )


def event_rows(
    timelines: Timelines, happened: NDArray[np.int64], admission: NDArray[np.int32], positions: NDArray[np.intp]
) -> pa.Table:
    """EVENT_ROWS of the events at those positions."""
    code, *categories = (
        Text(indices[positions], timelines.strings).to_arrow() for indices in (timelines.code, *timelines.category)
    )
    patient = (timelines.bounds.searchsorted(positions, "right") - 1).astype(np.int32)
    value = pa.array(timelines.value[0, positions], from_pandas=True)
    columns = [patient, timestamps(happened[positions]), admission[positions], code, value, *categories]
    return pa.table(columns, schema=EVENT_ROWS)


def timestamps(times: NDArray[np.int64]) -> pa.TimestampArray:
    return pa.array(times, pa.timestamp("us"), mask=times == MISSING)
