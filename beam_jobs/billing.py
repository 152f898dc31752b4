"""Billing codes are assigned after discharge, so they enter some days after their admission has ended."""

import numpy as np
from numpy.typing import NDArray

from beam_jobs.stays import admissions_of
from tfrecords_spec.coded import MISSING, CodedRows
from tfrecords_spec.histories import Stays
from tfrecords_spec.ragged import at
from tfrecords_spec.timeline import microseconds

WHEN_CODED = MISSING + 1
"""The time of a billed event until its admission's end is at hand."""


def timed_by_admission(
    events: CodedRows, patient: NDArray[np.int32], admissions: Stays, delay_hours: float, backdated: str = ""
) -> tuple[CodedRows, NDArray[np.int32]]:
    """The events and their patients, with each billed one given its time.

    One outside any admission counts from when it happened, and one of an admission without an end is left out.
    An event whose code has the pattern `backdated` is taken for a billed one if it bears its admission's very start.
    """
    is_billed = events.rows["time"] == WHEN_CODED
    chosen = np.flatnonzero(is_billed | events.text("code").matches(backdated) if backdated else is_billed)
    if not len(chosen):
        return events, patient
    happened = events.rows["happened"][chosen]
    admission = admissions_of(admissions, patient[chosen], happened, events.rows["admission"][chosen])
    end = np.where(admission < 0, happened, at(admissions.end, admission, MISSING))
    moves = is_billed[chosen] | ((admission >= 0) & (happened == at(admissions.start, admission, MISSING)))
    billed, end = chosen[moves], end[moves]
    events.rows["happened"][billed] = end
    events.rows["time"][billed] = end + microseconds(delay_hours)
    if (end != MISSING).all():
        return events, patient
    kept = np.ones(len(patient), bool)
    kept[billed[end == MISSING]] = False
    return events.where(kept), patient[kept]
