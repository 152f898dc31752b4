"""Running summaries: one walk over a patient's events gives a row of the table at each prediction time."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.batch import VISIT_GAP, scaled_age
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.samples import Samples
from tfrecords_spec.timeline import HOUR

OF_PATIENT = ("age", "sex", "hours into the visit", "recent events", "recent types")
OF_TIMES = ("count", "recent count", "hours since first", "hours since last")
OF_VALUES = ("first", "last", "min", "max", "mean", "recent mean", "spread", "recent spread", "trend", "surprise")
"""Of the normal scores in an event's first slot.

The trend is the recent mean less the mean, and the surprise is the last value less the recent mean.
"""
STATISTICS = OF_TIMES + OF_VALUES
RECENT_HOURS = 8.0
"""In what is called recent, an event's weight falls by a factor of e over this time."""

_, _, VISIT_HOURS, _RECENT_EVENTS, _RECENT_TYPES = range(len(OF_PATIENT))
_COUNT, _RECENT_COUNT, _SINCE_FIRST, _SINCE_LAST = range(len(OF_TIMES))
_FIRST, _LAST, _MIN, _MAX, _MEAN, _RECENT_MEAN, _SPREAD, _RECENT_SPREAD, _TREND, _SURPRISE = range(4, len(STATISTICS))
_TALLY = np.dtype(
    [
        *((name, "i8") for name in ("events", "values", "first_time", "last_time")),
        *((name, "f8") for name in ("recent_events", "recent_values", "mean", "recent_mean")),
        *((name, "f8") for name in ("squares", "recent_squares", "first", "last", "min", "max")),
    ]
)
"""What the walk remembers of one type. Its recent sums are weighted as of `last_time`."""


class Columns(Struct, frozen=True):
    """The columns of a table of summaries: `OF_PATIENT`, each category's count, then each type's statistics."""

    types: tuple[int, ...]  # positions in the vocabulary
    categories: tuple[int, ...]
    statistics: tuple[str, ...] = STATISTICS

    @property
    def leading(self) -> int:
        """How many columns come before the types' statistics."""
        return len(OF_PATIENT) + len(self.categories)

    @property
    def width(self) -> int:
        return self.leading + len(self.types) * len(self.statistics)


def summarise(samples: Samples, columns: Columns) -> NDArray[np.float32]:
    """Takes samples to a `(samples, columns.width)` table. Counts and hours are log(1 + x), and NaN is unknown.

    Neighbouring samples that begin at the same event, in order of time, share one walk. A row is the same to the last
    digit whichever other samples are present.
    """
    table = np.empty((len(samples), columns.width), np.float32)
    table[:, 0] = scaled_age(samples.age)
    table[:, 1] = np.array([np.nan, 0, 1])[samples.sex]
    _walk(
        samples.events,
        np.stack([samples.first, samples.end, samples.prediction_time], axis=1, dtype=np.int64),
        _places(columns.types, FIRST_TYPE),
        _places(columns.categories, FIRST_CATEGORY),
        np.array([STATISTICS.index(name) for name in columns.statistics], np.int64),
        np.zeros(len(columns.types), _TALLY),
        np.zeros(len(columns.categories), np.float32),
        table,
    )
    return table


def _places(chosen: tuple[int, ...], first_number: int) -> NDArray[np.int64]:
    """By an event's type or category, its place among the chosen ones, or -1. The last entry serves all higher."""
    numbers = np.array(chosen, np.uint32) + first_number
    places = np.full(numbers.max(initial=0) + 2, -1, np.int64)
    places[numbers] = np.arange(len(numbers))
    return places


@compiled
def _walk(
    events: Any,
    spans: Any,
    type_places: Any,
    category_places: Any,
    wanted: Any,
    tallies: Any,
    category_counts: Any,
    table: Any,
) -> None:
    walk_first = position = visit_start = -1
    statistics = np.empty(len(STATISTICS), np.float32)
    for n in range(len(spans)):
        first, end, now = spans[n, 0], spans[n, 1], spans[n, 2]
        if first != walk_first or end < position:
            walk_first = position = first
            category_counts[:] = 0
            for tally in tallies:
                tally["events"] = tally["values"] = 0

        while position < end:
            event = events[position]
            if position == first or event["time"] - events[position - 1]["time"] > VISIT_GAP:
                visit_start = event["time"]
            for category in event["category"]:
                place = category_places[min(category, len(category_places) - 1)]
                if place >= 0:
                    category_counts[place] += 1
            place = type_places[min(event["type"], len(type_places) - 1)]
            if place >= 0:
                _add(tallies[place], event["time"], event["value"][0])
            position += 1

        column = len(OF_PATIENT)
        for count in category_counts:
            table[n, column] = _log(count)
            column += 1
        recent_events = recent_types = 0.0
        for tally in tallies:
            freshness = _describe(tally, now, statistics)
            recent_events += freshness * tally["recent_events"]
            recent_types += freshness
            for statistic in wanted:
                table[n, column] = statistics[statistic]
                column += 1
        table[n, VISIT_HOURS] = _log((now - visit_start) / HOUR) if end > first else np.nan
        table[n, _RECENT_EVENTS] = _log(recent_events)
        table[n, _RECENT_TYPES] = _log(recent_types)


@compiled(inline="always")
def _add(tally: Any, time: int, value: float) -> None:
    """Means and sums of squares follow Welford's method."""
    if tally["events"] == 0:
        tally["first_time"] = tally["last_time"] = time
        tally["recent_events"] = tally["recent_values"] = tally["recent_squares"] = 0.0
    fading = _fading(time - tally["last_time"])
    tally["events"] += 1
    tally["last_time"] = time
    tally["recent_events"] = tally["recent_events"] * fading + 1
    tally["recent_values"] *= fading
    tally["recent_squares"] *= fading
    if np.isnan(value):
        return
    if tally["values"] == 0:
        tally["first"] = tally["min"] = tally["max"] = tally["mean"] = tally["recent_mean"] = value
        tally["squares"] = 0.0
    tally["values"] += 1
    tally["recent_values"] += 1
    tally["last"] = value
    tally["min"] = min(tally["min"], value)
    tally["max"] = max(tally["max"], value)

    distance = value - tally["mean"]
    tally["mean"] += distance / tally["values"]
    tally["squares"] += distance * (value - tally["mean"])
    distance = value - tally["recent_mean"]
    tally["recent_mean"] += distance / tally["recent_values"]
    tally["recent_squares"] += distance * (value - tally["recent_mean"])


@compiled(inline="always")
def _describe(tally: Any, now: int, statistics: Any) -> float:
    """Fills in a type's statistics, and returns the weight that its last event has now."""
    statistics[:] = np.nan
    if tally["events"] == 0:
        statistics[_COUNT] = statistics[_RECENT_COUNT] = 0
        return 0.0
    freshness = _fading(now - tally["last_time"])
    statistics[_COUNT] = _log(tally["events"])
    statistics[_RECENT_COUNT] = _log(tally["recent_events"] * freshness)
    statistics[_SINCE_FIRST] = _log((now - tally["first_time"]) / HOUR)
    statistics[_SINCE_LAST] = _log((now - tally["last_time"]) / HOUR)
    if tally["values"]:
        statistics[_FIRST] = tally["first"]
        statistics[_LAST] = tally["last"]
        statistics[_MIN] = tally["min"]
        statistics[_MAX] = tally["max"]
        statistics[_MEAN] = tally["mean"]
        statistics[_RECENT_MEAN] = tally["recent_mean"]
        statistics[_SPREAD] = _spread(tally["squares"], tally["values"])
        statistics[_RECENT_SPREAD] = _spread(tally["recent_squares"], tally["recent_values"])
        statistics[_TREND] = tally["recent_mean"] - tally["mean"]
        statistics[_SURPRISE] = tally["last"] - tally["recent_mean"]
    return freshness


@compiled(inline="always")
def _fading(microseconds: int) -> float:
    return np.exp(np.float32(-microseconds / HOUR / RECENT_HOURS))


@compiled(inline="always")
def _spread(squares: float, weight: float) -> float:
    return np.sqrt(np.float32(squares / weight)) if squares > 0 and weight > 0 else 0.0


@compiled(inline="always")
def _log(x: float) -> float:
    return np.log(np.float32(1 + x))  # several times as fast as log1p
