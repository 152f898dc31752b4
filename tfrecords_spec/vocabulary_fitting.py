"""Fitting a vocabulary on the events that training samples can see, a block of patients at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import NormalDist

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrecords_spec.blocks import Block, prediction_times
from tfrecords_spec.hashing import mix
from tfrecords_spec.ragged import starts
from tfrecords_spec.timeline import NO_CATEGORY, SLOTS, Timelines
from tfrecords_spec.vocabulary import Category, EventType, Scale, Vocabulary, fold, look_up
from tfrecords_spec.windows import covered, windows

PAPER_MIN_COUNT = 2500
_SAMPLE_SIZE = 2048
_NORMAL = NormalDist()
_KNOT_RANKS = np.array([_NORMAL.cdf(z) for z in np.linspace(-3, 3, 25)])
_VALUE = np.dtype([("column", np.int64), ("ticket", np.float64), ("value", np.float32)])
_NO_VALUES = np.empty(0, _VALUE)


def default_min_count(events: int) -> int:
    """The paper's threshold at its scale, and in proportion below."""
    return min(PAPER_MIN_COUNT, max(5, events // 50_000))


def fit_vocabulary(
    blocks: Callable[[], Iterable[Block]], descriptions: Mapping[str, str], reach: int, min_count: int | None = None
) -> Vocabulary:
    """Fits on the last `reach` events of each sample. The order of the patients changes nothing.

    Codes that are spelled almost alike count as one, under the commonest spelling, unless their values differ.
    Only then is `blocks` called a second time.
    """
    counts = _count(blocks(), reach, apart=set())
    apart = counts.differing_spellings()
    if apart:
        counts = _count(blocks(), reach, apart)
    threshold = min_count or default_min_count(counts.types.events.total())
    codes = {number: spellings[0] for number, spellings in counts.spellings_by_type().items()}
    kept = sorted(counts.types.frequent(threshold), key=lambda number: (-counts.types.patients[number], codes[number]))
    types = [
        EventType(
            codes[number], descriptions.get(codes[number]) or "", counts.types.patients[number], counts.scales(number)
        )
        for number in kept
    ]
    position, texts, categories = {number: n for n, number in enumerate(kept)}, counts.commonest_texts(), []
    for key in counts.categories.frequent(threshold):
        number, slot = divmod(key >> 32, SLOTS)
        categories.append(Category(position[number], slot, texts[key & 0xFFFFFFFF], counts.categories.patients[key]))
    categories.sort(key=lambda category: (-category.patients, category.type, category.slot, category.text))
    return Vocabulary(threshold, types, categories, folded=True, apart=sorted(apart))


def _count(blocks: Iterable[Block], reach: int, apart: set[str]) -> "_Counts":
    counts = _Counts(apart)
    for timelines, samples in blocks:
        first, end = windows(timelines, samples["patient"].to_numpy(), prediction_times(samples), reach)
        counts.add(timelines.keep_events(covered(first, end, len(timelines.time))))
    return counts


class _Numbering(dict[object, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: object) -> int:
        self[key] = len(self)
        return self[key]


class _Counts:
    """How often each type and category occurs, and a sample of each spelling's values."""

    def __init__(self, apart: set[str]) -> None:
        self._apart = apart
        self._spelling_number, self._type_number, self._text_number = _Numbering(), _Numbering(), _Numbering()
        self._spellings, self._text_spellings = _Tally(), Counter[str]()
        self._valued = Counter[int]()  # events with a number, by spelling
        self._values = _ValueSample()
        self._spellings_by_type: dict[int, list[str]] = {}
        self.types, self.categories = _Tally(), _Tally()

    def add(self, timelines: Timelines) -> None:
        strings = timelines.strings
        subject = timelines.subject_id.dictionary_encode().indices.to_numpy()[timelines.patient]
        spelling = look_up(strings, timelines.code, self._spelling_number.__getitem__)
        type_of_spelling = np.array([self._type_of(str(code)) for code in self._spelling_number], np.int64)
        distinct_spelling, its_subject, events = self._spellings.add(spelling, subject)
        self.types.add(type_of_spelling[distinct_spelling], its_subject, events)

        slot, event = np.nonzero(timelines.category != NO_CATEGORY)
        category = timelines.category[slot, event]
        text = look_up(strings, category, lambda text: self._text_number[fold(text)])
        self.categories.add((type_of_spelling[spelling[event]] * SLOTS + slot) << 32 | text, subject[event])
        used, uses = np.unique(category, return_counts=True)
        self._text_spellings.update(dict(zip(strings.take(used).to_pylist(), uses.tolist(), strict=True)))

        slot, event = np.nonzero(np.isfinite(timelines.value))
        value = timelines.value[slot, event]
        self._valued.update(dict(enumerate(np.bincount(spelling[event[slot == 0]]).tolist())))
        self._values.add(spelling[event] * SLOTS + slot, value, _tickets(timelines, event, value))

    def _type_of(self, code: str) -> int:
        return self._type_number[(code, "exactly") if code in self._apart else fold(code)]

    def spellings_by_type(self) -> dict[int, list[str]]:
        """The commonest spelling first."""
        if not self._spellings_by_type:
            found, patients = defaultdict(list), self._spellings.patients
            for code, _ in sorted(self._spelling_number.items(), key=lambda item: (-patients[item[1]], item[0])):
                found[self._type_of(str(code))].append(str(code))
            self._spellings_by_type = dict(found)
        return self._spellings_by_type

    def commonest_texts(self) -> dict[int, str]:
        rarest_first = sorted(self._text_spellings, key=lambda text: (self._text_spellings[text], text))
        return {self._text_number[fold(text)]: text for text in rarest_first}

    def scales(self, type_number: int) -> list[Scale | None]:
        scales = []
        for slot in range(SLOTS):
            rows = np.concatenate([self._sample(code, slot) for code in self.spellings_by_type()[type_number]])
            scales.append(_fit_scale(rows["value"][np.argsort(rows["ticket"])[:_SAMPLE_SIZE]]))
        return scales

    def _sample(self, code: str, slot: int) -> NDArray[np.void]:
        return self._values.of(self._spelling_number[code] * SLOTS + slot)

    def differing_spellings(self) -> set[str]:
        """Those whose values differ from the commonest spelling's, as those of CA, an antigen, differ from Ca's."""
        groups = self.spellings_by_type().values()
        return {code for commonest, *others in groups for code in others if self._differ(commonest, code)}

    def _differ(self, *codes: str) -> bool:
        """The Kolmogorov-Smirnov test at 1%. A patient's values resemble each other, so its size is in patients."""
        one, other = (self._spelling_number[code] for code in codes)
        events, patients = self._spellings.events, self._spellings.patients
        gap = abs(self._valued[one] / events[one] - self._valued[other] / events[other])
        samples = [np.sort(self._sample(code, 0)["value"]) for code in codes]
        if all(map(len, samples)):
            below = [sample.searchsorted(np.concatenate(samples), "right") / len(sample) for sample in samples]
            gap = max(gap, np.abs(below[0] - below[1]).max())
        return gap > max(0.3, 1.63 * np.sqrt(1 / patients[one] + 1 / patients[other]))


def _tickets(timelines: Timelines, event: NDArray[np.intp], value: NDArray[np.float32]) -> NDArray[np.float64]:
    """A number from 0 to 1 for each value, which depends on the patient's records and not on their id or place."""
    own = mix(timelines.time[event], value.view(np.uint32))
    of_patient, patient = np.zeros(len(timelines), np.uint64), timelines.patient[event]
    np.add.at(of_patient, patient, own)
    return mix(own, of_patient[patient]) / 2.0**64


def _fit_scale(sample: NDArray[np.float32]) -> Scale | None:
    if not len(sample):
        return None
    sample = np.sort(sample)
    knots = np.unique(sample[(_KNOT_RANKS * len(sample)).astype(int)])
    mid_ranks = (sample.searchsorted(knots, "left") + sample.searchsorted(knots, "right")) / (2 * len(sample))
    return Scale(knots.tolist(), [round(_NORMAL.inv_cdf(rank), 4) for rank in mid_ranks])


class _Tally:
    def __init__(self) -> None:
        self.events: Counter[int] = Counter()
        self.patients: Counter[int] = Counter()

    def add(
        self, key: NDArray[np.int64], subject: NDArray[np.integer], events: NDArray[np.int64] | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """Counts rows of subjects who were not seen before. Returns each distinct key and subject, with its events."""
        encoded = pa.array(key).dictionary_encode()
        keys = encoded.dictionary.to_numpy()
        pairs = pa.array(subject.astype(np.int64) * len(keys) + encoded.indices.to_numpy()).dictionary_encode()
        pair_events = np.bincount(pairs.indices.to_numpy(), events).astype(np.int64)
        pair_subject, pair_key = np.divmod(pairs.dictionary.to_numpy(), max(len(keys), 1))
        for counter, weights in (self.events, pair_events), (self.patients, None):
            counts = np.bincount(pair_key, weights).astype(np.int64)
            counter.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
        return keys[pair_key], pair_subject, pair_events

    def frequent(self, min_count: int) -> list[int]:
        return [key for key, count in self.events.items() if count >= min_count]


class _ValueSample:
    """A uniform sample of each column's values in bounded memory: those with the lowest tickets."""

    def __init__(self) -> None:
        self._rows = _NO_VALUES  # sorted by column, then ticket
        self._columns = np.empty(0, np.int64)
        self._waiting: list[NDArray[np.void]] = []
        self._to_beat = np.ones(1)  # by column, the highest ticket in a full sample; the last is for later columns

    def add(self, column: NDArray[np.int64], value: NDArray[np.float32], ticket: NDArray[np.float64]) -> None:
        hopeful = np.flatnonzero(ticket <= self._to_beat.take(column, mode="clip"))
        part = np.empty(len(hopeful), _VALUE)
        part["column"], part["ticket"], part["value"] = column[hopeful], ticket[hopeful], value[hopeful]
        self._waiting.append(part)
        if sum(map(len, self._waiting)) > max(200_000, len(self._rows)):
            self._thin()

    def of(self, column: int) -> NDArray[np.void]:
        if self._waiting:
            self._thin()
        return self._rows[self._columns.searchsorted(column) : self._columns.searchsorted(column, "right")]

    def _thin(self) -> None:
        parts = [part.view(np.uint8) for part in (self._rows, *self._waiting)]  # as bytes, not field by field
        rows = np.concatenate(parts).view(_VALUE)
        order = np.argsort(rows["column"] + rows["ticket"] / 2)
        column, position = rows["column"][order], np.arange(len(rows))
        rank = position - np.maximum.accumulate(position * starts(column))
        last = rows[order[rank == _SAMPLE_SIZE - 1]]
        self._to_beat = np.ones(column.max(initial=0) + 2)
        self._to_beat[last["column"]] = last["ticket"]
        kept = rank < _SAMPLE_SIZE
        self._rows, self._columns, self._waiting = rows[order[kept]], column[kept], []
