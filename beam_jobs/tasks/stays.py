"""What tasks make of stays whose records are incomplete or at odds with each other."""

import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.coded import MISSING, Mask
from tfrecords_spec.histories import DIED, NEVER, Histories
from tfrecords_spec.ragged import at


def sound_admissions(histories: Histories) -> Mask:
    """False for those of negative length, those that follow a death, and those that start within another."""
    admissions = histories.admissions
    backwards = (admissions.end != MISSING) & (admissions.end <= admissions.start)
    possible = ~backwards & (admissions.start < histories.death[admissions.patient])
    occupied_until = np.select([~possible, admissions.outcome == DIED], [MISSING, NEVER], admissions.end)
    return possible & (admissions.start >= _latest_before(occupied_until, admissions.patient))


def last_seen_in(histories: Histories, unit: str) -> NDArray[np.int64]:
    """The last time at which the patient is known to have been in each stay, or MISSING.

    A patient's last stay that has no end is still under way, up to their last record. An earlier one lost its end.
    """
    stays = histories.stays(unit)
    admission_end = at(histories.admissions.end, stays.admission, MISSING)
    is_last = np.append(stays.patient[1:], -1)[: len(stays)] != stays.patient
    open_end = np.where(is_last, histories.last_known[stays.patient], MISSING)
    own_end = np.where(stays.end == MISSING, open_end, stays.end)
    return np.where(admission_end == MISSING, own_end, np.minimum(stays.end, admission_end))


def _latest_before(times: NDArray[np.int64], patient: NDArray[np.int32]) -> NDArray[np.int64]:
    """For each row, the latest of the times in the same patient's earlier rows, or MISSING."""
    distinct, rank = np.unique(times, return_inverse=True)
    # A later patient's ranks are lifted above all earlier ones, so one running maximum serves every patient.
    lift = patient.astype(np.int64) * len(distinct)
    running = np.append(-1, np.maximum.accumulate(rank + lift))[:-1] - lift
    return at(distinct, np.maximum(running, -1), MISSING)
