"""The user's own prediction times and labels."""

from collections.abc import Iterator

from beam_jobs.facts import LABEL, TRUTH
from beam_jobs.patient import Patient
from beam_jobs.tasks.base import Candidate, Task


def _candidates(patient: Patient) -> Iterator[Candidate]:
    on_record = len(patient.recorded.time) > 0 or patient.recorded.birth_time is not None
    for label in patient.facts[LABEL]:
        yield Candidate(
            label.start, TRUTH[label.value], {"rows of the label file": True, "of a patient on record": on_record}
        )


TASK = Task("labels", "The labels given with --labels, at their prediction times", LABEL, _candidates)
