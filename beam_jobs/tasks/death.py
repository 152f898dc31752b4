"""The HE-LSTM paper's first task: will an admission end in death or in discharge home?"""

from collections.abc import Iterator

from beam_jobs.facts import ADMISSION, DIED, HOME
from beam_jobs.patient import Patient
from beam_jobs.tasks.base import SOUND, Candidate, Task
from tfrecords_spec.timeline import HOUR


def _candidates(patient: Patient) -> Iterator[Candidate]:
    for admission in patient.facts[ADMISSION]:
        time = max(admission.end - 24 * HOUR, admission.start)
        criteria = {
            "admissions": True,
            SOUND: any(admission is sound for sound in patient.sound_admissions),
            "adult": patient.is_at_least(patient.adult_age, admission.start),
            "over 24 h long": time > admission.start,
            "ended in death or discharge home": admission.value in (DIED, HOME),
            "with an event in the admission by the prediction time": patient.has_event(admission.start, time),
        }
        yield Candidate(time, admission.value == DIED, criteria)


TASK = Task(
    "death",
    "Death or discharge home, predicted 24 h before the admission ends",
    ADMISSION,
    _candidates,
    retrospective=True,
)
