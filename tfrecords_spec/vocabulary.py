"""Which event types and categories a model knows, and how it scales numbers. Fitted on the training split alone."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tfrecords_spec.timeline import NO_CATEGORY, SLOTS, Timeline
from tfrecords_spec.windows import covered, window_bounds

PAPER_MIN_COUNT = 2500
_SAMPLE_SIZE = 2048
_NORMAL = NormalDist()
_KNOT_RANKS = np.array([_NORMAL.cdf(z) for z in np.linspace(-3, 3, 25)])


class Scale(Struct):
    """Maps a value to the normal score of its rank, so that units and impossible values don't matter."""

    values: list[float]
    scores: list[float]


class EventType(Struct):
    code: str
    description: str
    patients: int
    scales: list[Scale | None]  # by slot


class Category(Struct):
    type: int  # position in Vocabulary.types
    slot: int
    text: str
    patients: int


class Vocabulary(Struct):
    """Both lists start with what most patients have."""

    min_count: int
    types: list[EventType]
    categories: list[Category]
    folded: bool = False  # whether strings are matched through `fold`


@lru_cache(maxsize=1 << 16)
def fold(string: str) -> str:
    """Equal for spellings that differ only in letter case, spacing, the width of letters or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", string).casefold().split()).removesuffix(".")


def default_min_count(events: int) -> int:
    """The paper's threshold at its scale, and in proportion below."""
    return min(PAPER_MIN_COUNT, max(5, events // 50_000))


def fit_vocabulary(
    patients: Iterable[tuple[Timeline, NDArray[np.int64]]],
    descriptions: dict[str, str],
    max_events: int,
    min_count: int | None = None,
) -> Vocabulary:
    """From the events in the windows of these timelines at these prediction times, in any order of patients."""
    ids: defaultdict[str, int] = defaultdict(lambda: len(ids))
    codes, categories, values = _Tally(), _Tally(), _ValueSample()
    spellings = Counter[str]()
    for timeline, prediction_time in patients:
        seen = covered(*window_bounds(timeline.time, prediction_time, max_events), len(timeline.time))
        string_id = np.array([ids[fold(string)] for string in timeline.strings], np.int64)
        spellings.update(timeline.strings)
        code, category, value = string_id[timeline.code[seen]], timeline.category[:, seen], timeline.value[:, seen]
        column = code * SLOTS + np.arange(SLOTS)[:, None]
        has_category, has_value = category != NO_CATEGORY, np.isfinite(value)
        codes.add(code)
        categories.add(column[has_category] << 32 | string_id[category[has_category]])
        values.add(column[has_value], value[has_value], timeline.subject_id)

    commonest = {fold(string): string for string in sorted(spellings, key=lambda string: (spellings[string], string))}
    strings, samples = [commonest[folded] for folded in ids], values.by_column()
    threshold = min_count or default_min_count(codes.events.total())
    kept = sorted(codes.frequent(threshold), key=lambda code: (-codes.patients[code], strings[code]))
    types = [
        EventType(
            strings[code],
            descriptions.get(strings[code]) or "",
            codes.patients[code],
            [_fit_scale(samples.get(code * SLOTS + slot)) for slot in range(SLOTS)],
        )
        for code in kept
    ]
    position = {code: n for n, code in enumerate(kept)}
    found = [
        Category(position[code], slot, strings[key & 0xFFFFFFFF], categories.patients[key])
        for key in categories.frequent(threshold)
        for code, slot in [divmod(key >> 32, SLOTS)]
    ]
    return Vocabulary(threshold, types, sorted(found, key=lambda c: (-c.patients, c.type, c.slot, c.text)), folded=True)


def _fit_scale(sample: NDArray[np.float32] | None) -> Scale | None:
    if sample is None:
        return None
    sample = np.sort(sample)
    knots = np.unique(sample[(_KNOT_RANKS * len(sample)).astype(int)])
    mid_ranks = (sample.searchsorted(knots, "left") + sample.searchsorted(knots, "right")) / (2 * len(sample))
    return Scale(knots.tolist(), [round(_NORMAL.inv_cdf(rank), 4) for rank in mid_ranks])


class _Tally:
    def __init__(self) -> None:
        self.events: Counter[int] = Counter()
        self.patients: Counter[int] = Counter()

    def add(self, keys_of_one_patient: NDArray[np.int64]) -> None:
        keys, counts = (array.tolist() for array in np.unique(keys_of_one_patient, return_counts=True))
        self.events.update(dict(zip(keys, counts, strict=True)))
        self.patients.update(keys)

    def frequent(self, min_count: int) -> list[int]:
        return [key for key, count in self.events.items() if count >= min_count]


class _ValueSample:
    """A uniform sample of each column's values in bounded memory: those with the lowest random tickets."""

    _ROW = np.dtype([("column", np.int64), ("ticket", np.float64), ("value", np.float32)])

    def __init__(self) -> None:
        self._parts = [np.empty(0, self._ROW)]
        self._waiting = 0
        self._to_beat = np.ones(1)  # by column, the highest ticket in a full sample; the last is for later columns

    def add(self, column: NDArray[np.int64], value: NDArray[np.float32], subject_id: int) -> None:
        ticket = np.random.default_rng(subject_id % 2**64).random(len(column))
        hopeful = np.flatnonzero(ticket <= self._to_beat.take(column, mode="clip"))
        part = np.empty(len(hopeful), self._ROW)
        part["column"], part["ticket"], part["value"] = column[hopeful], ticket[hopeful], value[hopeful]
        self._parts.append(part)
        self._waiting += len(part)
        if self._waiting > max(200_000, len(self._parts[0])):
            self._thin()

    def by_column(self) -> dict[int, NDArray[np.float32]]:
        rows = self._thin()
        columns, starts = np.unique(rows["column"], return_index=True)
        return dict(zip(columns.tolist(), np.split(rows["value"], starts)[1:], strict=True))

    def _thin(self) -> NDArray[np.void]:
        rows = np.concatenate([part.view(np.uint8) for part in self._parts]).view(self._ROW)  # not field by field
        order = np.argsort(rows["column"] + rows["ticket"] / 2)
        column = rows["column"][order]
        rank = np.arange(len(rows)) - column.searchsorted(column)
        last = rows[order[rank == _SAMPLE_SIZE - 1]]
        self._to_beat = np.ones(column.max(initial=0) + 2)
        self._to_beat[last["column"]] = last["ticket"]
        self._parts, self._waiting = [rows[order[rank < _SAMPLE_SIZE]]], 0
        return self._parts[0]
