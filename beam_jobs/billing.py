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
    events: CodedRows, patient: NDArray[np.int32], admissions: Stays, delay_hours: float
) -> tuple[CodedRows, NDArray[np.int32]]:
    """The events and their patients, with each billed one given its time. Those of no finished admission go."""
    billed = np.flatnonzero(events.rows["time"] == WHEN_CODED)
    if not len(billed):
        return events, patient
    rows = events.rows[billed]
    end = at(admissions.end, admissions_of(admissions, patient[billed], rows["happened"], rows["admission"]), MISSING)
    events.rows["happened"][billed] = end
    events.rows["time"][billed] = end + microseconds(delay_hours)
    if (end != MISSING).all():
        return events, patient
    kept = np.ones(len(patient), bool)
    kept[billed[end == MISSING]] = False
    return events.where(kept), patient[kept]
