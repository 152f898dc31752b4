"""Samples side by side, as the padded arrays that a network reads.

Each row of a batch is a walk over some events. A window is a walk for one sample. A shared walk serves all of a
patient's samples, each of which reads the state after its own last event.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.encoding import AGE, SEX
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import Samples
from tfrecords_spec.timeline import HOUR, SLOTS
from tfrecords_spec.windows import DEMOGRAPHICS

LONGEST_WALK, OVERLAP = 4096, 1024
"""On a longer timeline the next walk begins `OVERLAP` events before the last one ends. That bounds memory."""
VISIT_GAP = 72 * HOUR
"""An event after a longer silence begins a new visit."""
_EVENTS_AT_ONCE = 2_000_000


class Walks(NamedTuple):
    rows: Samples  # one for each walk, each with its own copy of its events
    row: NDArray[np.int64]  # each sample's walk
    end: NDArray[np.int64]  # where in `rows.events` each sample stops reading
    shared: bool

    def keeping(self, kept: NDArray[np.bool_]) -> "Walks":
        """The same walks with only those of `rows.events` that are marked."""
        kept_before = np.append(0, kept.cumsum())
        return self._replace(rows=self.rows.keeping(kept), end=kept_before[self.end])


def windows(samples: Samples, max_events: int) -> Walks:
    """A walk for each sample over its last events: `max_events` of them, counting age and sex."""
    rows = samples.shortened(max_events - DEMOGRAPHICS).separated()
    return Walks(rows, np.arange(len(rows)), rows.end, shared=False)


def shared_walks(samples: Samples) -> Walks:
    """One walk for neighbouring samples whose walks begin at the same event."""
    first = walk_starts(samples)
    opens = starts(first)
    row = opens.cumsum() - 1
    furthest = np.maximum.reduceat(samples.end, np.flatnonzero(opens))
    rows = replace(samples[opens], first=first[opens], end=furthest).separated()
    return Walks(rows, row, rows.first[row] + samples.end - first, shared=True)


def walk_starts(samples: Samples) -> NDArray[np.int64]:
    """Where each sample's shared walk begins. It depends only on how many events the sample has, so on no later one."""
    stride = LONGEST_WALK - OVERLAP
    restarts = np.maximum(samples.lengths - OVERLAP - 1, 0) // stride
    return samples.first + restarts * stride


def pieces(
    first: NDArray[np.int64], end: NDArray[np.int64], walk_first: NDArray[np.int64], most_samples: int, most_walks: int
) -> list[slice]:
    """Divides samples that read the events [first, end) into pieces that each fit in memory.

    Neighbours with equal `walk_first` count as one walk.
    """
    walk = starts(walk_first).cumsum() - 1
    further_events = np.minimum(end - first, np.abs(np.diff(end, prepend=0)))
    events = further_events.cumsum()
    opens = starts(np.arange(len(first)) // most_samples, walk // most_walks, events // _EVENTS_AT_ONCE)
    return [slice(start, stop) for start, stop in pairwise([*np.flatnonzero(opens), len(first)])]


def scaled_age(years: NDArray[np.float32]) -> NDArray[np.float64]:
    """On about the scale of the other values, for adults."""
    return (years.astype(np.float64) - 60) / 18


def padded(walks: Walks) -> dict[str, NDArray[Any]]:
    """Each walk's `type`, `category`, `value`, `hours` and `length`, and `at`, each sample's last event.

    `at` is a flat position, `row * padded length + event`. Every walk opens with an event for age and one for sex.

    In a window these hold their values, and `hours` count up to 0, the prediction time. In a shared walk they are
    empty, and `hours` count from the start of the visit, since nothing there may depend on a prediction time.
    """
    rows = walks.rows
    lengths = (rows.lengths + DEMOGRAPHICS).astype(np.int32)
    shape = (len(lengths), lengths.max())
    types, hours = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    categories, values = np.zeros((*shape, SLOTS), np.int32), np.full((*shape, SLOTS), np.nan, np.float32)
    _fill(
        rows.events, np.array(rows.end), np.array(rows.prediction_time), walks.shared, types, categories, values, hours
    )
    types[:, :DEMOGRAPHICS] = AGE, SEX
    if not walks.shared:
        values[:, 0, 0] = scaled_age(rows.age)
        categories[:, 1, 0] = rows.sex
    at = walks.row * shape[1] + walks.end - rows.first[walks.row] + DEMOGRAPHICS - 1
    return {"type": types, "category": categories, "value": values, "hours": hours, "length": lengths, "at": at}


@compiled
def _fill(
    events: Any, ends: Any, prediction_times: Any, shared: bool, types: Any, categories: Any, values: Any, hours: Any
) -> None:
    first = 0
    for row, end in enumerate(ends):
        zero = prediction_times[row]
        for position in range(first, end):
            event, t = events[position], DEMOGRAPHICS + position - first
            if shared and (position == first or event["time"] - events[position - 1]["time"] > VISIT_GAP):
                zero = event["time"]
            types[row, t] = event["type"]
            hours[row, t] = (event["time"] - zero) / HOUR
            for slot in range(SLOTS):
                categories[row, t, slot] = event["category"][slot]
                values[row, t, slot] = event["value"][slot]
        if end > first:
            hours[row, :DEMOGRAPHICS] = hours[row, DEMOGRAPHICS]
        first = end
