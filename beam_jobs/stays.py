"""From a shard's facts to its admissions, ICU stays and deaths, and which admission each event belongs to."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from beam_jobs.facts import FactRows, in_order
from tfrecords_spec.coded import ABSENT, MISSING, Text
from tfrecords_spec.events import admission_key
from tfrecords_spec.histories import DIED, NEVER, Stays
from tfrecords_spec.ragged import at
from tfrecords_spec.timeline import DAY

_EVENTS_AT_ONCE = 1 << 16
_SECOND_BITS = 39  # 17,000 years of seconds


def link_stays(admission_rows: FactRows, icu_rows: FactRows, strings: pa.StringArray) -> tuple[Stays, Stays]:
    """The admissions, and the ICU stays with the admission of each: by its id, or else by time."""
    admission_rows, icu_rows = in_order(admission_rows), in_order(icu_rows)
    admissions = _stays(admission_rows, np.arange(len(admission_rows)), strings)
    by_id = _find(admission_rows["subject"], admission_rows["id"], icu_rows["subject"], icu_rows["id"])
    by_time = _admission_of_entry(admissions, icu_rows["subject"], icu_rows["start"])
    return admissions, _stays(icu_rows, np.where(icu_rows["id"] == ABSENT, by_time, by_id), strings)


def ended_by_death(admissions: FactRows, deaths: FactRows) -> FactRows:
    """For a source that records deaths apart: an admission in whose course the patient died ends then, as DIED."""
    first = deaths["subject"].searchsorted(admissions["subject"])
    is_own = at(deaths["subject"].astype(np.int64), first, -1) == admissions["subject"]
    death = at(deaths["start"], first, NEVER)
    died = is_own & (admissions["start"] < death) & (death <= admissions["end"])
    admissions["end"][died], admissions["value"][died] = death[died], DIED
    return admissions


def hospital_deaths(admissions: Stays, patients: int) -> NDArray[np.int64]:
    """The end of each patient's first fatal admission, or NEVER. Organ donors may have a second."""
    fatal = (admissions.outcome == DIED) & (admissions.end != MISSING)
    death = np.full(patients, NEVER)
    np.minimum.at(death, admissions.patient[fatal], admissions.end[fatal])
    return death


def with_other_deaths(in_hospital: NDArray[np.int64], admissions: Stays, deaths: FactRows) -> NDArray[np.int64]:
    """Adds the deaths that ended no admission. One that an admission follows is a registry's mistake."""
    last_admitted = np.full(len(in_hospital), MISSING)
    np.maximum.at(last_admitted, admissions.patient, admissions.start)
    deaths = deaths[deaths["start"] > last_admitted[deaths["subject"]]]
    elsewhere = np.full(len(in_hospital), NEVER)
    np.minimum.at(elsewhere, deaths["subject"], deaths["start"])
    return np.where(in_hospital == NEVER, elsewhere, in_hospital)


def admissions_of(
    admissions: Stays, patient: NDArray[np.int32], happened: NDArray[np.int64], key: NDArray[np.uint32]
) -> NDArray[np.int32]:
    """Each event's row among the admissions, or -1: the one with its admission_key, or else the one under way."""
    if not len(admissions):
        return np.full(len(patient), -1, np.int32)
    begun = _by_second(admissions.patient, admissions.start)
    end = np.where(admissions.end == MISSING, NEVER, admissions.end)
    row = np.empty(len(patient), np.int32)
    for first in range(0, len(row), _EVENTS_AT_ONCE):
        some = slice(first, first + _EVENTS_AT_ONCE)
        last = begun.searchsorted(_by_second(patient[some], happened[some]), "right") - 1
        row[some] = np.where((admissions.patient[last] == patient[some]) & (happened[some] <= end[last]), last, -1)

    named = np.flatnonzero(key)
    found = _find(admissions.patient, admission_key(Text.of(admissions.id)), patient[named], key[named])
    row[named[found >= 0]] = found[found >= 0]
    return row


def _stays(rows: FactRows, admission: NDArray[np.integer], strings: pa.StringArray) -> Stays:
    return Stays(
        patient=rows["subject"].astype(np.int32),
        start=rows["start"].copy(),
        end=rows["end"].copy(),
        admission=admission.astype(np.int32),
        outcome=rows["value"].copy(),
        id=Text(rows["id"], strings).to_arrow(),
        site=Text(rows["text"], strings).to_arrow(),
    )


def _find(
    row_patient: NDArray[np.integer], row_id: NDArray[np.integer], patient: NDArray[np.integer], id: NDArray[np.integer]
) -> NDArray[np.int64]:
    """The first row that has each patient and id, or -1."""
    keys = row_patient.astype(np.int64) << 32 | row_id.astype(np.uint32)
    wanted = patient.astype(np.int64) << 32 | id.astype(np.uint32)
    order = np.argsort(keys, kind="stable")
    place = keys[order].searchsorted(wanted)
    return np.where(at(keys[order], place, -1) == wanted, at(order, place, -1), -1)


def _admission_of_entry(admissions: Stays, patient: NDArray[np.integer], entry: NDArray[np.int64]) -> NDArray[np.int64]:
    """ICU entry may be charted a little before the admission, so one that begins within a day will do too."""
    begun = admissions.last_begun(patient, entry)
    soon = admissions.last_begun(patient, entry + DAY)
    under_way = at(admissions.end, begun, MISSING) > entry
    never_ended = at(admissions.end, begun, 0) == MISSING
    return np.select([under_way, soon != begun, never_ended], [begun, soon, begun], -1)


def _by_second(patient: NDArray[np.int32], time: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number that sorts as the patient and time do."""
    return (patient.astype(np.int64) << _SECOND_BITS) + time // 1_000_000
