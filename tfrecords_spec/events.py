"""From events in any order to timelines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.coded import MISSING, CodedRows, Text, hashes
from tfrecords_spec.ids import id_order, without_parts
from tfrecords_spec.ragged import at, bounds_of, patient_bounds, pieces, starts
from tfrecords_spec.timeline import SLOTS, YEAR, Timelines

CATEGORIES = [f"category_{slot}" for slot in range(SLOTS)]
VALUES = [f"value_{slot}" for slot in range(SLOTS)]
EVENT = np.dtype(
    [
        ("time", "<i8"),  # when it became known. Without one it is static, and enters with the first timed event
        ("happened", "<i8"),
        ("subject", "<u4"),
        ("admission", "<u4"),  # the admission_key of its admission's id, or 0 where the source gives none
        ("code", "<i4"),
        *((name, "<i4") for name in CATEGORIES),
        *((name, "<f4") for name in VALUES),
    ]
)
"""A row of CodedRows."""

BIRTH = "MEDS_BIRTH"
AGE = "HETEV_AGE"  # in years, at the event's time or else at the patient's first event
BIRTH_CODES = rf"^({BIRTH}|SNOMED/184099003)$"
SEX = r"^(mimic_\w+_)?(gender|sex)(/+|$)"
"""Events with these codes fill a timeline's birth_time and sex. The sex ends the code, or is the first category."""

_SEX_SPELLINGS = pa.array(["F", "FEMALE", "M", "MALE"])
_AGE_MASK = int((300 - 91.4) * YEAR)  # MIMIC-III writes ages over 89 as 300. Their true median is 91.4.
_NEVER = np.iinfo(np.int64).max


Patients = tuple[pa.StringArray, NDArray[np.int32]]
"""The subjects who have rows, in order, and each row's place among them."""


@dataclass(frozen=True)
class SortedEvents:
    timelines: Timelines
    happened: NDArray[np.int64]  # by event
    admission_key: NDArray[np.uint32]


def admission_key(ids: Text) -> NDArray[np.uint32]:
    """Stands for an id while rows are sorted. It only has to tell one patient's admissions apart."""
    return ids.lookup(pa.array((hashes(ids.values) | 1).astype(np.uint32)), 0)


def sort_events(events: CodedRows, patients: Patients | None = None) -> SortedEvents:
    """A timeline for each subject who has rows, by ascending id. `events` comes from CodedRows.concat."""
    keys, patient = patients or number_patients(events)
    demographic = np.flatnonzero(events.text("code").matches(f"{SEX}|{BIRTH_CODES}|^{AGE}$"))
    birth_time, sex, used = _demographics(events, demographic, patient, len(keys))
    is_event = np.ones(len(patient), bool)
    is_event[used] = False
    is_timed = is_event & (events.rows["time"] != MISSING)
    is_event &= (np.bincount(patient[is_timed], minlength=len(keys)) > 0)[patient]

    chosen = np.flatnonzero(is_event)
    bounds = patient_bounds(patient[chosen], len(keys))
    # Sorting numbers is several times faster than finding their order, so each carries its position along.
    chosen = np.sort(patient[chosen].astype(np.int64) << 32 | chosen) & 0xFFFFFFFF
    time, happened = np.empty((2, len(chosen)), np.int64)
    code, admission = np.empty(len(chosen), np.int32), np.empty(len(chosen), np.uint32)
    category, value = np.empty((SLOTS, len(chosen)), np.int32), np.empty((SLOTS, len(chosen)), np.float32)
    columns: dict[str, NDArray[Any]] = {"time": time, "happened": happened, "code": code, "admission": admission}
    columns |= dict(zip([*CATEGORIES, *VALUES], [*category, *value], strict=True))
    for first, end in pieces(bounds):
        piece = slice(bounds[first], bounds[end])
        rows = _in_order(events.rows.take(chosen[piece]), np.diff(bounds[first : end + 1]))
        for name, column in columns.items():
            column[piece] = rows[name]

    first_time = np.where(np.diff(bounds) > 0, at(time, bounds[:-1], MISSING), MISSING)
    _births_from_ages(birth_time, events, demographic, patient, first_time)
    birth_time[(birth_time != MISSING) & (birth_time + 200 * YEAR < first_time)] += _AGE_MASK
    timelines = Timelines(without_parts(keys), birth_time, sex, bounds, events.strings, time, code, category, value)
    return SortedEvents(timelines, happened, admission)


def number_patients(events: CodedRows) -> Patients:
    subject = events.rows["subject"].astype(np.intp)
    present = np.flatnonzero(np.bincount(subject, minlength=len(events.subjects)))
    order = present[id_order(events.subjects.take(present)).to_numpy()]
    place = np.zeros(len(events.subjects), np.int32)
    place[order] = np.arange(len(order))
    return events.subjects.take(order), place.take(subject)


def _demographics(
    events: CodedRows, positions: NDArray[np.intp], patient: NDArray[np.int32], patients: int
) -> tuple[NDArray[np.int64], NDArray[np.int8], NDArray[np.intp]]:
    """Each patient's earliest birth time and sex on record, and the positions of the rows that state either."""
    rows, patient = events.rows.take(positions), patient[positions]
    code, time = Text(rows["code"], events.strings), rows["time"]
    is_birth = code.matches(BIRTH_CODES)
    birth_time = np.full(patients, _NEVER)
    dated = is_birth & (time != MISSING)
    np.minimum.at(birth_time, patient[dated], time[dated])
    birth_time[birth_time == _NEVER] = MISSING

    ending = code.map(lambda codes: pc.replace_substring_regex(codes, f"(?i){SEX}", ""))
    spelled = ending.where(~ending.among([""])).otherwise(Text(rows[CATEGORIES[0]], events.strings))
    spelling = spelled.lookup(pc.index_in(pc.utf8_upper(spelled.values), _SEX_SPELLINGS).fill_null(-1), -1)
    stated = np.flatnonzero((spelling >= 0) & code.matches(SEX))
    stated = stated[np.lexsort((spelling[stated], time[stated], patient[stated]))]
    earliest = stated[starts(patient[stated])]
    sex = np.zeros(patients, np.int8)
    sex[patient[earliest]] = 1 + spelling[earliest] // 2
    return birth_time, sex, positions[~code.matches(SEX) | (spelling >= 0)]


def _births_from_ages(
    birth_time: NDArray[np.int64],
    events: CodedRows,
    positions: NDArray[np.intp],
    patient: NDArray[np.int32],
    first_time: NDArray[np.int64],
) -> None:
    """Fills in the unknown birth times from each patient's earliest AGE row among those at the positions."""
    rows, patient = events.rows.take(positions), patient[positions]
    time, age = np.where(rows["time"] == MISSING, first_time[patient], rows["time"]), rows[VALUES[0]]
    usable = Text(rows["code"], events.strings).among([AGE]) & (age >= 0) & (age < 1000) & (time != MISSING)
    stated = np.flatnonzero(usable & (birth_time[patient] == MISSING))
    stated = stated[np.lexsort((age[stated], time[stated], patient[stated]))]
    earliest = stated[starts(patient[stated])]
    birth_time[patient[earliest]] = time[earliest] - (age[earliest].astype(np.float64) * YEAR).astype(np.int64)


def _in_order(rows: NDArray[np.void], lengths: NDArray[np.int64]) -> NDArray[np.void]:
    """Rows that are grouped by patient, sorted within each by time, code, and then their other content."""
    patient = np.repeat(np.arange(len(lengths)), lengths)
    time = rows["time"].copy()
    if (static := time == MISSING).any():
        first_time = np.full(len(lengths), _NEVER)
        np.minimum.at(first_time, patient[~static], time[~static])
        time[static] = rows["time"][static] = rows["happened"][static] = first_time[patient[static]]
    by_time = np.argsort(time)
    order = by_time[np.sort(patient[by_time] << 32 | np.arange(len(rows))) & 0xFFFFFFFF]
    key = bounds_of(starts(patient, time[order]))[1:] << 32 | rows["code"][order]
    by_key = np.argsort(key)
    order, key = order[by_key], key[by_key]
    # Two plain sorts settle nearly all rows, and lexsort is slow.
    tied = ~starts(key)
    if tied.any():
        tied[:-1] |= tied[1:]
        ties = rows.take(order[tied])
        content = [ties[name].view(np.int32) for name in reversed([*CATEGORIES, *VALUES])]
        order[tied] = order[tied][np.lexsort([ties["admission"], ties["happened"], *content, key[tied]])]
    return rows.take(order)
