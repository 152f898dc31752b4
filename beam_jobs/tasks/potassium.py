"""The HE-LSTM paper's second task: will a serum potassium result be abnormal?"""

from collections.abc import Iterator

from beam_jobs.facts import POTASSIUM, TRUTH
from beam_jobs.patient import Patient
from beam_jobs.tasks.base import Candidate, Task
from tfrecords_spec.timeline import HOUR


def _candidates(patient: Patient) -> Iterator[Candidate]:
    for draw in patient.facts[POTASSIUM]:
        time = draw.start - 24 * HOUR
        criteria = {
            "serum potassium tests": True,
            "not drawn after an admission ended in death": draw.start <= patient.death,
            "not of an infant": patient.is_at_least(1, draw.start),
            "with an event by the prediction time": patient.has_history(time),
        }
        yield Candidate(time, TRUTH[draw.value], criteria)


TASK = Task("potassium", "An abnormal serum potassium result, predicted 24 h before the draw", POTASSIUM, _candidates)
