"""From timelines to the numbers that a model reads. Training and prediction both come through here."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrecords_spec.blocks import prediction_times
from tfrecords_spec.coded import MISSING
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import EVENT, Events, Samples
from tfrecords_spec.timeline import NO_CATEGORY, SLOTS, YEAR, Timelines
from tfrecords_spec.vocabulary import Vocabulary, fold, look_up
from tfrecords_spec.windows import covered, windows

# Type 0 is padding and category 0 is none. The vocabulary's own entries follow these.
AGE, SEX, FIRST_TYPE = 1, 2, 3
FIRST_CATEGORY = 3
OLDEST = 91
"""MIMIC hides ages over 89: the third version as 300, the fourth as 91."""


class Encoded(NamedTuple):
    samples: Samples  # whose `patient` is the row in the Timelines
    positions: NDArray[np.intp]  # where each of `samples.events` lies in the Timelines


class Encoder:
    """Turns raw codes, categories and values into a vocabulary's numbers, for a block of patients at once."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        key = self._key = fold if vocabulary.folded else str
        numbered = {known.code: number for number, known in enumerate(vocabulary.types, FIRST_TYPE)}
        self._exact_types = {code: numbered.pop(code, 0) for code in vocabulary.apart}
        self._types = {key(code): number for code, number in numbered.items()}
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

    def type_of(self, code: str) -> int:
        """The code's type, or 0 if the vocabulary lacks it."""
        if code in self._exact_types:
            return self._exact_types[code]
        return self._types.get(self._key(code), 0)

    def encode(self, timelines: Timelines, samples: pa.Table, reach: int) -> Encoded:
        """Encodes a block. Each sample gets its last `reach` events of known type, counting age and sex."""
        patient, time = samples["patient"].to_numpy().astype(np.int64), prediction_times(samples)
        types = look_up(timelines.strings, timelines.code, self.type_of)
        known = np.flatnonzero(types)
        of_known_type = timelines if len(known) == len(types) else timelines.keep_events(types > 0)
        first, end = windows(of_known_type, patient, time, reach)
        needed = covered(first, end, len(known))
        needed_before = np.append(0, needed.cumsum())
        positions = known[self._order(of_known_type, types[known])][needed]
        events = self._events(timelines, positions, types[positions])
        age, sex = ages(timelines.birth_time[patient], time), timelines.sex[patient]
        return Encoded(Samples(events, patient, needed_before[first], needed_before[end], time, age, sex), positions)

    def _order(self, timelines: Timelines, types: NDArray[np.int64]) -> NDArray[np.intp] | slice:
        """Events at one time lie in the order of their codes, and another spelling of those must not change it."""
        place, new_time = self._alphabetical[types], starts(timelines.patient, timelines.time)
        if not (~new_time[1:] & (place[1:] < place[:-1])).any():
            return slice(None)
        return np.argsort(new_time.cumsum() * len(self._alphabetical) + place, kind="stable")

    def _events(self, timelines: Timelines, positions: NDArray[np.intp], types: NDArray[np.int64]) -> Events:
        events = np.zeros(len(positions), EVENT)
        events["time"], events["type"], events["value"] = timelines.time[positions], types, np.nan
        for slot in range(SLOTS):
            category, value = timelines.category[slot, positions], timelines.value[slot, positions]
            at = np.flatnonzero(category != NO_CATEGORY)
            texts = look_up(timelines.strings, category[at], lambda text: self._texts.get(self._key(text), 0))
            keys = _column(types[at], slot) << 32 | texts
            found = self._category_keys.searchsorted(keys)
            events["category"][at, slot] = np.where(self._category_keys[found] == keys, self._categories[found], 0)
            at = np.flatnonzero(~np.isnan(value))
            on_axis = _on_axis(_column(types[at], slot), value[at])
            events["value"][at, slot] = np.interp(on_axis, self._axis, self._scores)
        return events


def ages(birth_time: NDArray[np.int64], prediction_time: NDArray[np.int64]) -> NDArray[np.float32]:
    """In years, and NaN where the birth time is MISSING."""
    unknown = birth_time == MISSING
    years = (prediction_time - np.where(unknown, 0, birth_time)) / YEAR
    return np.where(unknown, np.nan, np.minimum(years, OLDEST)).astype(np.float32)


def _column(event_type: Any, slot: Any) -> Any:
    return event_type * SLOTS + slot


def _on_axis(column: NDArray[np.int64] | int, value: NDArray[np.floating]) -> NDArray[np.float64]:
    """Squeezes every float32, in order, into the column's own unit interval."""
    return column + 0.5 + np.clip(np.arcsinh(value, dtype=np.float64), -90, 90) / 200
