"""Which events a sample may see."""

import numpy as np
from numpy.typing import NDArray

MAX_EVENTS = 1000
DEMOGRAPHICS = 2
"""Age and sex open every window, and count towards its length."""


def window_bounds(
    event_time: NDArray[np.int64], prediction_time: NDArray[np.int64], max_events: int = MAX_EVENTS
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each prediction time, the range [start, end) of the last events known at or before it."""
    end = np.searchsorted(event_time, prediction_time, side="right")
    return np.maximum(end - (max_events - DEMOGRAPHICS), 0), end


def covered(start: NDArray[np.int64], end: NDArray[np.int64], events: int) -> NDArray[np.bool_]:
    """Which of a timeline's events lie in at least one of the ranges."""
    return (np.bincount(start, minlength=events + 1) - np.bincount(end, minlength=events + 1)).cumsum()[:-1] > 0
