"""From a timeline to the numbers that a model reads. Training and prediction both come through here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfrecords_spec.samples import EVENT, Events, Sample, Samples, select  # noqa: F401
from tfrecords_spec.timeline import NO_CATEGORY, SLOTS, YEAR, Timeline
from tfrecords_spec.vocabulary import Vocabulary, fold
from tfrecords_spec.windows import covered, window_bounds

# Type 0 is padding and category 0 is none. The vocabulary's own entries follow these.
AGE, SEX, FIRST_TYPE = 1, 2, 3
SEXES, FIRST_CATEGORY = ("", "F", "M"), 3
OLDEST = 91
"""MIMIC hides ages over 89: the third version as 300, the fourth as 91."""


class Encoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        key = self._key = fold if vocabulary.folded else str
        self._types = {key(known.code): n for n, known in enumerate(vocabulary.types, FIRST_TYPE)}
        codes = [""] * FIRST_TYPE + [known.code for known in vocabulary.types]
        self._alphabetical = np.argsort(sorted(range(len(codes)), key=codes.__getitem__))
        self._texts = {text: n for n, text in enumerate(sorted({key(c.text) for c in vocabulary.categories}), 1)}
        keys = [_column(c.type + FIRST_TYPE, c.slot) << 32 | self._texts[key(c.text)] for c in vocabulary.categories]
        self._category_keys = np.array([*sorted(keys), np.iinfo(np.int64).max])
        self._categories = np.append(np.argsort(keys) + FIRST_CATEGORY, 0)
        # All scales lie end to end on one axis, so that a single interpolation serves every type.
        axis, scores = [np.array([-1.0])], [np.nan]
        for n, known in enumerate(vocabulary.types, FIRST_TYPE):
            for slot, scale in enumerate(known.scales):
                axis.append(_on_axis(_column(n, slot), np.array([-np.inf, *(scale.values if scale else []), np.inf])))
                scores += [scale.scores[0], *scale.scores, scale.scores[-1]] if scale else [np.nan, np.nan]
        self._axis, self._scores = np.concatenate(axis), np.array(scores)

    def knows(self, code: str) -> bool:
        return self._key(code) in self._types

    def types_of(self, timeline: Timeline) -> NDArray[np.int32]:
        """Each event's type, and 0 for those that the vocabulary lacks."""
        return np.array([self._types.get(key, 0) for key in map(self._key, timeline.strings)], np.int32)[timeline.code]

    def histories(
        self, timeline: Timeline, prediction_time: NDArray[np.int64], max_events: int
    ) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.int64]]:
        """The positions of the events that any sample reads, and each sample's range [start, end) among those."""
        known = np.flatnonzero(types := self.types_of(timeline))
        time, place = timeline.time[known], self._alphabetical[types[known]]
        # Events at one time lie in the order of their codes, and another spelling of those must not change it.
        if ((time[1:] == time[:-1]) & (place[1:] < place[:-1])).any():
            known = known[np.lexsort((place, time))]
        start, end = window_bounds(time, prediction_time, max_events)
        needed = covered(start, end, len(known))
        before = np.concatenate([[0], needed.cumsum()])
        return known[needed], before[start], before[end]

    def encode(self, timeline: Timeline, positions: NDArray[np.intp]) -> Events:
        events, types = np.zeros(len(positions), EVENT), self.types_of(timeline)[positions].astype(np.int64)
        events["time"], events["type"], events["value"] = timeline.time[positions], types, np.nan
        texts = np.array([self._texts.get(key, 0) for key in map(self._key, timeline.strings)], np.int64)
        for slot in range(SLOTS):
            category, value = timeline.category[slot, positions], timeline.value[slot, positions]
            if len(at := (category != NO_CATEGORY).nonzero()[0]):
                keys = _column(types[at], slot) << 32 | texts[category[at]]
                found = self._category_keys.searchsorted(keys)
                events["category"][at, slot] = np.where(self._category_keys[found] == keys, self._categories[found], 0)
            if len(at := (~np.isnan(value)).nonzero()[0]):
                on_axis = _on_axis(_column(types[at], slot), value[at])
                events["value"][at, slot] = np.interp(on_axis, self._axis, self._scores)
        return events

    def samples(self, timeline: Timeline, prediction_time: NDArray[np.int64], max_events: int) -> Samples:
        known, start, end = self.histories(timeline, prediction_time, max_events)
        sex, patient = np.full(len(start), SEXES.index(timeline.sex), np.int8), np.zeros(len(start), np.int64)
        age = ages(timeline, prediction_time)
        return Samples(self.encode(timeline, known), patient, start, end, prediction_time, age, sex)


def ages(timeline: Timeline, prediction_time: NDArray[np.int64]) -> NDArray[np.float32]:
    if timeline.birth_time is None:
        return np.full(len(prediction_time), np.nan, np.float32)
    return np.minimum((prediction_time - timeline.birth_time) / YEAR, OLDEST).astype(np.float32)


def _column(event_type: Any, slot: Any) -> Any:
    return event_type * SLOTS + slot


def _on_axis(column: NDArray[np.int64] | int, value: NDArray[np.floating]) -> NDArray[np.float64]:
    """Squeezes every float32, in order, into the column's own unit interval."""
    return column + 0.5 + np.clip(np.arcsinh(value, dtype=np.float64), -90, 90) / 200
