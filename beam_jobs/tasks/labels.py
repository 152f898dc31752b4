"""Samples at the user's own prediction times, with the user's own labels."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from beam_jobs.tasks.candidates import Candidates
from hetev_core.errors import DataError
from tfrecords_spec.histories import Histories
from tfrecords_spec.ragged import starts

ALL_ROWS = "rows of the label file"


@dataclass(frozen=True)
class GivenTimes:
    subject_id: pa.StringArray
    time: NDArray[np.int64]
    label: NDArray[np.int8]  # POSITIVE, NEGATIVE or NOT_KNOWN


def given_candidates(histories: Histories, given: GivenTimes) -> Candidates:
    """One for each row. The patient is -1 where the subject is not on record."""
    patient = histories.timelines.rows_of(given.subject_id, given.time)
    candidates = Candidates.of(patient, histories.admissions.last_begun(patient, given.time), given.time)
    candidates.label = given.label
    return candidates


def given_samples(histories: Histories, given: GivenTimes, name: str) -> Candidates:
    """The labels that can be learned from. Two that contradict each other are an error."""
    found = given_candidates(histories, given)
    found.count(ALL_ROWS)
    on_record = np.flatnonzero(found.patient >= 0)
    found.keep("of a patient on record", on_record[np.lexsort((found.time[on_record], found.patient[on_record]))])
    is_first = starts(found.patient, found.time)
    if (contradicts := ~is_first & starts(found.label)).any():
        row = contradicts.argmax()
        subject, time = histories.timelines.subject_id[found.patient[row]], np.datetime64(int(found.time[row]), "us")
        raise DataError(
            f"The table of {name} labels subject {subject} both true and false at {time.item()}. Keep one row. "
            "If the rows are of different outcomes, give each its own file: --labels NAME=FILE."
        )
    found.keep("not a repeat of another row", is_first)
    found.keep("before the patient's death", found.time < histories.death[found.patient])
    return found
