"""Per-type summaries of a sample's events: one row of numbers for each sample."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.batch import Packed
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.timeline import HOUR

STATISTICS = ("count", "hours since last", "first", "last", "min", "max", "mean")
_COUNT, _SINCE, _FIRST, _LAST, _MIN, _MAX, _MEAN = range(_WIDTH := len(STATISTICS))


def summary_width(types: int, categories: int) -> int:
    return 2 + types * len(STATISTICS) + categories


def summarise(samples: Packed, types: int, categories: int) -> NDArray[np.float32]:
    """Age, sex, STATISTICS of the vocabulary's first `types`, and counts of its first `categories`.

    Counts and hours are log(1 + x). Values are those of an event's first slot, and NaN where there was none.
    """
    size = len(samples.age)
    statistics, counts = np.full((size, types, _WIDTH), np.nan, np.float32), np.zeros((size, categories), np.float32)
    statistics[..., _COUNT] = 0
    _gather(samples, statistics, counts)
    statistics[..., [_COUNT, _SINCE]] = np.log1p(statistics[..., [_COUNT, _SINCE]])
    sex = np.array([np.nan, 0, 1])[samples.sex]
    return np.hstack([samples.age[:, None], sex[:, None], statistics.reshape(size, -1), np.log1p(counts)], dtype="f4")


@numba.njit(cache=True, nogil=True)
def _gather(samples: Any, statistics: Any, category_counts: Any) -> None:
    for n in range(len(statistics)):
        valued = np.zeros(statistics.shape[1])
        for event in samples.events[samples.bounds[n] : samples.bounds[n + 1]]:
            for category in event["category"]:
                if 0 <= category - FIRST_CATEGORY < category_counts.shape[1]:
                    category_counts[n, category - FIRST_CATEGORY] += 1
            kind, value = event["type"] - FIRST_TYPE, event["value"][0]
            if kind >= len(valued):
                continue
            row = statistics[n, kind]
            row[_COUNT] += 1
            row[_SINCE] = (samples.prediction_time[n] - event["time"]) / HOUR
            if not np.isnan(value):
                if not valued[kind]:
                    row[_FIRST:] = value
                valued[kind] += 1
                row[_LAST], row[_MIN], row[_MAX] = value, min(row[_MIN], value), max(row[_MAX], value)
                row[_MEAN] += (value - row[_MEAN]) / valued[kind]
