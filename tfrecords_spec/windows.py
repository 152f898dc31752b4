"""Which events a sample may see."""

import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.timeline import Timelines

MAX_EVENTS = 1000
DEMOGRAPHICS = 2
"""Age and sex open every window, and count towards its length."""


def window_bounds(
    event_time: NDArray[np.int64], prediction_time: NDArray[np.int64], max_events: int = MAX_EVENTS
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each prediction time, the range [start, end) of the last events known at or before it."""
    end = np.searchsorted(event_time, prediction_time, side="right")
    return np.maximum(end - (max_events - DEMOGRAPHICS), 0), end


def windows(
    timelines: Timelines, patient: NDArray[np.integer], prediction_time: NDArray[np.int64], max_events: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each patient and time, the range [first, end) of that patient's last events known at or before the time."""
    end = timelines.known_by(patient, prediction_time)
    return np.maximum(end - (max_events - DEMOGRAPHICS), timelines.bounds[patient]), end


def covered(start: NDArray[np.int64], end: NDArray[np.int64], events: int) -> NDArray[np.bool_]:
    """Which of so many events lie in at least one of the ranges."""
    return (np.bincount(start, minlength=events + 1) - np.bincount(end, minlength=events + 1)).cumsum()[:-1] > 0
