"""Per-type summaries of a sample's events: one row of numbers for each sample."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE, Sample, age_score
from tfrecords_spec.timeline import HOUR

STATISTICS = ("count", "hours since last", "first", "last", "min", "max", "mean")
_COUNT, _SINCE, _FIRST, _LAST, _MIN, _MAX, _MEAN = range(len(STATISTICS))


def summary_width(types: int, categories: int) -> int:
    return 2 + types * len(STATISTICS) + categories


def summarise(samples: Sequence[Sample], types: int, categories: int) -> NDArray[np.float32]:
    """Age, sex, STATISTICS of the vocabulary's first `types`, and counts of its first `categories`.

    Counts and hours are log(1 + x). Values are those of an event's first slot, and NaN where there was none.
    """
    rows = np.zeros((len(samples), summary_width(types, categories)), np.float32)
    for row, sample in zip(rows, samples, strict=True):
        row[:2] = age_score(sample.age), (np.nan, 0, 1)[sample.sex]
        statistics, counts = np.split(row[2:], [types * len(STATISTICS)])
        _summarise(sample.events, sample.prediction_time, statistics.reshape(types, len(STATISTICS)), counts)
    return rows


@numba.njit(cache=True, nogil=True)
def _summarise(events: Any, prediction_time: int, statistics: Any, category_counts: Any) -> None:
    statistics[:, _SINCE:] = np.nan
    valued = np.zeros(len(statistics))
    for event in events:
        for category in event["category"]:
            if 0 <= category - FIRST_CATEGORY < len(category_counts):
                category_counts[category - FIRST_CATEGORY] += 1
        n, value = event["type"] - FIRST_TYPE, event["value"][0]
        if n >= len(statistics):
            continue
        row = statistics[n]
        row[_COUNT] += 1
        row[_SINCE] = (prediction_time - event["time"]) / HOUR
        if not np.isnan(value):
            if not valued[n]:
                row[_FIRST:] = value
            valued[n] += 1
            row[_LAST], row[_MIN], row[_MAX] = value, min(row[_MIN], value), max(row[_MAX], value)
            row[_MEAN] += (value - row[_MEAN]) / valued[n]
    statistics[:, :_FIRST] = np.log1p(statistics[:, :_FIRST])
    category_counts[:] = np.log1p(category_counts)
