"""The summaries of format 1. Trees split on their last digits, so the arithmetic must stay exactly as it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.batch import scaled_age
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.samples import Samples
from tfrecords_spec.timeline import HOUR

OF_TIMES, STATISTICS = 4, 12
_COUNT, _RECENT_COUNT, _SINCE_FIRST, _SINCE_LAST = range(OF_TIMES)
_FIRST, _LAST, _MIN, _MAX, _MEAN, _RECENT_MEAN, _SPREAD, _TREND = range(OF_TIMES, STATISTICS)
_RECENT_HOURS = 8.0


def summarise(samples: Samples, types: int, categories: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """`(samples, types, STATISTICS)` for the first types; and age, sex and the first categories' counts."""
    statistics = np.full((len(samples), types, STATISTICS), np.nan, np.float32)
    statistics[..., [_COUNT, _RECENT_COUNT]] = 0
    counts = np.zeros((len(samples), categories), np.float32)
    spans = np.stack([samples.first, samples.end, samples.prediction_time], axis=1)
    _gather(samples.events, spans, statistics, counts)
    statistics[..., :OF_TIMES] = np.log1p(statistics[..., :OF_TIMES])
    sex = np.array([np.nan, 0, 1])[samples.sex]
    return statistics, np.column_stack([scaled_age(samples.age), sex, np.log1p(counts)]).astype(np.float32)


@compiled
def _gather(events: Any, spans: Any, statistics: Any, category_counts: Any) -> None:
    types = statistics.shape[1]
    for n in range(len(statistics)):
        valued, weight, valued_at, squares = np.zeros(types), np.zeros(types), np.zeros(types), np.zeros(types)
        for event in events[spans[n, 0] : spans[n, 1]]:
            for category in event["category"]:
                if 0 <= category - FIRST_CATEGORY < category_counts.shape[1]:
                    category_counts[n, category - FIRST_CATEGORY] += 1
            kind, value = event["type"] - FIRST_TYPE, event["value"][0]
            if kind >= types:
                continue
            row, hours = statistics[n, kind], (spans[n, 2] - event["time"]) / HOUR
            if not row[_COUNT]:
                row[_SINCE_FIRST] = hours
            row[_COUNT] += 1
            row[_RECENT_COUNT] += np.exp(-hours / _RECENT_HOURS)
            row[_SINCE_LAST] = hours
            if np.isnan(value):
                continue
            if not valued[kind]:
                row[_FIRST:], valued_at[kind] = value, hours
            valued[kind] += 1
            weight[kind] = weight[kind] * np.exp((hours - valued_at[kind]) / _RECENT_HOURS) + 1
            valued_at[kind], surprise = hours, value - row[_MEAN]
            row[_LAST], row[_MIN], row[_MAX] = value, min(row[_MIN], value), max(row[_MAX], value)
            row[_MEAN] += surprise / valued[kind]
            row[_RECENT_MEAN] += (value - row[_RECENT_MEAN]) / weight[kind]
            squares[kind] += surprise * (value - row[_MEAN])
        for kind in np.flatnonzero(valued):
            row = statistics[n, kind]
            row[_SPREAD], row[_TREND] = np.sqrt(squares[kind] / valued[kind]), row[_RECENT_MEAN] - row[_MEAN]
