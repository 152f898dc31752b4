"""eICU's patient table: which hospital stay each unit stay lies in, and where on an invented calendar.

eICU gives only minutes since each unit stay began, and nothing says which of a patient's hospital stays came first.
So each hospital stay is a timeline of its own, and no sample sees another. They start on 1 January 2000, 2002, and
so on, at their true hour.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.tables import ID, IDENTIFIER, NUMBER, TEXT
from tfrecords_spec.coded import MISSING, Text, integers
from tfrecords_spec.histories import DIED, ELSEWHERE, HOME, NEVER, UNKNOWN
from tfrecords_spec.ids import PART
from tfrecords_spec.ragged import starts
from tfrecords_spec.timeline import HOUR

MINUTE = HOUR // 60
UNIT_STAY = "patientunitstayid"
PATIENT_COLUMNS = {
    UNIT_STAY: ID,
    "patienthealthsystemstayid": ID,
    "uniquepid": IDENTIFIER,
    "hospitalid": IDENTIFIER,
    "hospitaladmitoffset": ID,
    "hospitaldischargeoffset": ID.or_empty,
    "unitdischargeoffset": ID.or_empty,
    **dict.fromkeys(["hospitaldischargestatus", "unitdischargestatus", "gender", "age"], TEXT.or_empty),
    **dict.fromkeys(["hospitaladmittime24", "hospitaladmitsource", "hospitaldischargelocation"], TEXT.optional),
    **dict.fromkeys(["unittype", "unitadmitsource", "unitstaytype"], TEXT.optional),
    **dict.fromkeys(["admissionweight", "admissionheight"], NUMBER.optional),
}
_CLOCK = r"^(?P<hours>\d\d?):(?P<minutes>\d\d)"


@dataclass(frozen=True)
class UnitStays:
    """One row for each unit stay, by ascending id. A hospital stay's values are repeated in all its rows."""

    id: NDArray[np.int64]
    timeline: pa.StringArray  # the patient and the hospital stay
    start: NDArray[np.int64]
    is_first: NDArray[np.bool_]  # in its hospital stay
    admitted: NDArray[np.int64]
    admission_end: NDArray[np.int64]  # the earlier of death and discharge
    outcome: NDArray[np.int8]

    @classmethod
    def of(cls, table: pa.Table) -> "UnitStays":
        """From the whole patient table, with PATIENT_COLUMNS."""
        table = table.set_column(2, "uniquepid", table["uniquepid"].cast(pa.string()))
        # The largest offset of the hospital admission is that of the first unit stay, whatever unitvisitnumber says.
        order = [("uniquepid", "ascending"), ("patienthealthsystemstayid", "ascending")]
        table = table.sort_by([*order, ("hospitaladmitoffset", "descending"), (UNIT_STAY, "ascending")])
        unit_id, hospital_stay = integers(table[UNIT_STAY]), integers(table["patienthealthsystemstayid"])
        if len(np.unique(unit_id)) < len(unit_id):
            raise DataError(f"eICU's patient table has a {UNIT_STAY} twice. Is a part of it there twice?")

        def text(name: str) -> Text:
            return Text.of(table[name].cast(pa.string()).combine_chunks())

        subject = text("uniquepid").indices
        is_first = starts(subject, hospital_stay)
        first_rows, stay = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        first = first_rows[stay]
        year = 2000 + 2 * (stay - stay[subject.searchsorted(subject)])
        new_year = (year - 1970).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64)
        admitted = new_year + _time_of_day(text("hospitaladmittime24"))[first]
        start = admitted - integers(table["hospitaladmitoffset"]) * MINUTE

        died = text("hospitaldischargestatus").matches("^expired$")
        alive = text("hospitaldischargestatus").matches("^alive$")
        home = alive & text("hospitaldischargelocation").matches("^home$")
        discharge = after(start, integers(table["hospitaldischargeoffset"]))
        unit_end = after(start, integers(table["unitdischargeoffset"]))
        death = np.where(died & text("unitdischargestatus").matches("^expired$"), unit_end, MISSING)
        ends = np.minimum(*(np.where(times == MISSING, NEVER, times) for times in (discharge, death)))
        end = np.minimum.reduceat(ends, first_rows)[stay] if len(ends) else ends

        ids = [table[name].cast(pa.string()) for name in ("uniquepid", "patienthealthsystemstayid")]
        by_id = np.argsort(unit_id)
        return cls(
            id=unit_id[by_id],
            timeline=pc.binary_join_element_wise(*ids, PART).take(by_id).combine_chunks(),
            start=start[by_id],
            is_first=is_first[by_id],
            admitted=np.minimum(admitted, start[first])[by_id],  # A few enter the unit before the hospital's books.
            admission_end=np.where(end == NEVER, MISSING, end)[by_id],
            outcome=np.select([died, home, alive], [DIED, HOME, ELSEWHERE], UNKNOWN).astype(np.int8)[by_id],
        )


def after(start: NDArray[np.int64], offset_minutes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(offset_minutes == MISSING, MISSING, start + offset_minutes * MINUTE)


def _time_of_day(clock: Text) -> NDArray[np.int64]:
    parts = pc.extract_regex(clock.values, _CLOCK).flatten()
    hours, minutes = (clock.lookup(part.cast(pa.int64()).fill_null(0), 0) for part in parts)
    return hours * HOUR + minutes * MINUTE
