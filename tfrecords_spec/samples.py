"""Encoded samples as columns: what every event model reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.ragged import ranges
from tfrecords_spec.timeline import SLOTS

EVENT = np.dtype([("time", "i8"), ("type", "i4"), ("category", "i4", SLOTS), ("value", "f4", SLOTS)])
Events = NDArray[np.void]
Rows = slice | NDArray[np.integer] | NDArray[np.bool_]


@dataclass(frozen=True)
class Samples:
    """Sample n reads `events[first[n] : end[n]]`: the last ones known at its prediction time, oldest first.

    A patient's events lie together, and their samples share them. Where a model reads whole histories, all of a
    patient's samples have the same `first`, so one walk over the events can answer at every `end`.
    """

    events: Events
    patient: NDArray[np.int64]  # a number that a patient's samples have in common; not their id
    first: NDArray[np.int64]
    end: NDArray[np.int64]
    prediction_time: NDArray[np.int64]
    age: NDArray[np.float32]  # in years, NaN where unknown
    sex: NDArray[np.int8]  # position in encoding.SEXES

    def __post_init__(self) -> None:
        self.events.flags.writeable = False  # Numba would compile each loop twice for two kinds of array

    @classmethod
    def blank(cls) -> "Samples":
        """One sample with no events, age or sex."""
        zero = np.zeros(1, np.int64)
        return Samples(np.empty(0, EVENT), zero, zero, zero, zero, np.full(1, np.nan, np.float32), np.zeros(1, np.int8))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Rows) -> "Samples":
        """The samples of a slice, an array of positions or a mask. They keep sharing the events."""
        names = ("patient", "first", "end", "prediction_time", "age", "sex")
        return Samples(self.events, **{name: getattr(self, name)[rows] for name in names})

    @property
    def lengths(self) -> NDArray[np.int64]:
        """How many events each sample reads."""
        return self.end - self.first

    def batches(self, size: int) -> Iterator["Samples"]:
        """The samples in order, `size` at a time."""
        for start in range(0, len(self), size):
            yield self[start : start + size]

    def shortened(self, most: int) -> Self:
        """The same samples with only their last `most` events."""
        return replace(self, first=np.maximum(self.first, self.end - most))

    def keeping(self, kept: NDArray[np.bool_]) -> "Samples":
        """The same samples with only those of `events` that are marked."""
        kept_before = np.append(0, kept.cumsum())
        return replace(
            self[:], events=select(self.events, kept), first=kept_before[self.first], end=kept_before[self.end]
        )

    def separated(self) -> "Samples":
        """The same samples end to end, each with its own copy of its events, so that they can be changed apart."""
        end = self.lengths.cumsum()
        events = select(self.events, ranges(self.first, self.end))
        return Samples(events, np.arange(len(self)), end - self.lengths, end, self.prediction_time, self.age, self.sex)


def select(events: Events, chosen: NDArray[Any]) -> Events:
    """The events at these positions, or under this mask."""
    return events.view(f"V{EVENT.itemsize}")[chosen].view(EVENT)  # NumPy would copy the fields one by one


def last_values(
    samples: Samples, column: NDArray[np.integer], values: NDArray[np.float32], columns: int
) -> NDArray[np.float32]:
    """A table with a row for each sample, of the last value that it reads in each column, or else NaN.

    `column` and `values` have an entry for each of `samples.events`. Those with column -1 or no value are passed over.
    """
    counted = (column >= 0) & ~np.isnan(values)
    counted_before = np.append(0, counted.cumsum())
    first, end = counted_before[samples.first], counted_before[samples.end]
    event = np.flatnonzero(counted)[ranges(first, end)]
    cell = np.repeat(np.arange(len(samples)) * columns, end - first) + column[event]
    latest = np.full(len(samples) * columns, -1)
    np.maximum.at(latest, cell, event)
    return np.append(values, np.float32(np.nan))[latest].reshape(len(samples), columns)
