"""Per-type summaries of a sample's events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.batch import Packed
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.timeline import HOUR

OF_TIMES = ("count", "recent count", "hours since first", "hours since last")
"""Each as log(1 + x)."""
OF_VALUES = ("first", "last", "min", "max", "mean", "recent mean", "spread", "trend")
"""Of the normal scores in an event's first slot. The trend is the recent mean less the mean."""
STATISTICS = OF_TIMES + OF_VALUES
_COUNT, _RECENT_COUNT, _SINCE_FIRST, _SINCE_LAST = range(len(OF_TIMES))
_FIRST, _LAST, _MIN, _MAX, _MEAN, _RECENT_MEAN, _SPREAD, _TREND = range(len(OF_TIMES), len(STATISTICS))
RECENT_HOURS = 8.0
"""In what is called recent, an event's weight falls by a factor of e over this time."""


def summarise(samples: Packed, types: int, categories: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two arrays, with NaN for what is unknown.

    `(samples, types, STATISTICS)` for the vocabulary's first `types`; and `(samples, 2 + categories)` with age, sex
    and log(1 + count) of its first `categories`.
    """
    size = len(samples.age)
    statistics = np.full((size, types, len(STATISTICS)), np.nan, np.float32)
    statistics[..., [_COUNT, _RECENT_COUNT]] = 0
    counts = np.zeros((size, categories), np.float32)
    _gather(samples, statistics, counts)
    statistics[..., : len(OF_TIMES)] = np.log1p(statistics[..., : len(OF_TIMES)])
    sex = np.array([np.nan, 0, 1])[samples.sex]
    return statistics, np.hstack([samples.age[:, None], sex[:, None], np.log1p(counts)], dtype=np.float32)


@compiled
def _gather(samples: Any, statistics: Any, category_counts: Any) -> None:
    types = statistics.shape[1]
    for n in range(len(statistics)):
        valued, weight, valued_at, squares = np.zeros(types), np.zeros(types), np.zeros(types), np.zeros(types)
        for event in samples.events[samples.bounds[n] : samples.bounds[n + 1]]:
            for category in event["category"]:
                if 0 <= category - FIRST_CATEGORY < category_counts.shape[1]:
                    category_counts[n, category - FIRST_CATEGORY] += 1
            kind, value = event["type"] - FIRST_TYPE, event["value"][0]
            if kind >= types:
                continue
            row, hours = statistics[n, kind], (samples.prediction_time[n] - event["time"]) / HOUR
            if not row[_COUNT]:
                row[_SINCE_FIRST] = hours
            row[_COUNT] += 1
            row[_RECENT_COUNT] += np.exp(-hours / RECENT_HOURS)
            row[_SINCE_LAST] = hours
            if np.isnan(value):
                continue
            if not valued[kind]:
                row[_FIRST:], valued_at[kind] = value, hours
            valued[kind] += 1
            weight[kind] = weight[kind] * np.exp((hours - valued_at[kind]) / RECENT_HOURS) + 1
            valued_at[kind], surprise = hours, value - row[_MEAN]
            row[_LAST], row[_MIN], row[_MAX] = value, min(row[_MIN], value), max(row[_MAX], value)
            row[_MEAN] += surprise / valued[kind]
            row[_RECENT_MEAN] += (value - row[_RECENT_MEAN]) / weight[kind]
            squares[kind] += surprise * (value - row[_MEAN])
        for kind in np.flatnonzero(valued):
            row = statistics[n, kind]
            row[_SPREAD], row[_TREND] = np.sqrt(squares[kind] / valued[kind]), row[_RECENT_MEAN] - row[_MEAN]
