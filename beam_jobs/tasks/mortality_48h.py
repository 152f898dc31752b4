"""Death in hospital, predicted from the first 48 hours in intensive care."""

from collections.abc import Iterator

from beam_jobs.facts import DIED, ICU_STAY, Fact
from beam_jobs.patient import Patient
from beam_jobs.tasks.base import SOUND, Candidate, Task
from tfrecords_spec.coded import MISSING
from tfrecords_spec.timeline import HOUR


def _candidates(patient: Patient) -> Iterator[Candidate]:
    admissions = {admission.admission: admission for admission in patient.sound_admissions}
    for stay in patient.facts[ICU_STAY]:
        time = stay.start + 48 * HOUR
        admission = admissions.get(stay.admission, stay)
        criteria = {
            "ICU stays": True,
            f"in an admission that is {SOUND}": stay.admission in admissions,
            "adult": patient.is_at_least(patient.adult_age, stay.start),
            "in the ICU, alive, for 48 h or more": _end(patient, stay, admission) >= time,
            "with an event in the admission by the prediction time": patient.has_event(admission.start, time),
        }
        yield Candidate(time, admission.value == DIED if admission.value else None, criteria)


def _end(patient: Patient, stay: Fact, admission: Fact) -> int:
    if admission.end != MISSING:
        return min(stay.end, admission.end)
    still_there = stay.end == MISSING and len(patient.timeline.time)
    return int(patient.timeline.time[-1]) if still_there else stay.end


TASK = Task("mortality-48h", "Death in hospital, predicted 48 h after ICU entry", ICU_STAY, _candidates)
