"""Patients' events, in the order in which they became known. This is all that a model may read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.coded import MISSING
from tfrecords_spec.ids import output_ids
from tfrecords_spec.ragged import at, bounds_of, owners, ranges, search_by_patient, search_within

HOUR = 3_600_000_000
"""Times are int64 microseconds since 1970, with no time zone."""
DAY = 24 * HOUR
YEAR = 8766 * HOUR

SLOTS = 2
"""An event holds up to this many categorical values, and as many numeric ones."""
NO_CATEGORY = -1
SEXES = ("", "F", "M")


def microseconds(hours: float) -> int:
    return round(hours * HOUR)


@dataclass(frozen=True)
class Timeline:
    """One patient's raw codes and values: nothing here depends on a split or a vocabulary.

    Events are sorted by time. Ties are ordered by the events' own content, never by their place in a file or by
    another event, so no later record can reorder them.
    """

    subject_id: int | str  # a number where all ids are plain whole numbers
    birth_time: int | None
    sex: str  # "F", "M" or "" where unknown
    strings: list[str]  # the distinct codes and categorical values that `code` and `category` point into
    time: NDArray[np.int64]  # (events,)
    code: NDArray[np.int32]  # (events,)
    category: NDArray[np.int32]  # (SLOTS, events), NO_CATEGORY where absent
    value: NDArray[np.float32]  # (SLOTS, events), NaN where absent


@dataclass(frozen=True)
class Timelines:
    """Many patients' timelines as columns. Patient `p` has the events from `bounds[p]` up to `bounds[p + 1]`.

    A subject whose admissions cannot be put in order, as in eICU, has one timeline for each of them.
    """

    subject_id: pa.StringArray  # (patients,)
    birth_time: NDArray[np.int64]  # (patients,), MISSING where unknown
    sex: NDArray[np.int8]  # (patients,), a position in SEXES
    bounds: NDArray[np.int64]  # (patients + 1,), from 0
    strings: pa.StringArray  # distinct and sorted; some may be unused
    time: NDArray[np.int64]  # (events,), when each became known
    code: NDArray[np.int32]  # (events,), into `strings`
    category: NDArray[np.int32]  # (SLOTS, events), into `strings`, or NO_CATEGORY
    value: NDArray[np.float32]  # (SLOTS, events), NaN where absent

    def __len__(self) -> int:
        return len(self.subject_id)

    @cached_property
    def patient(self) -> NDArray[np.int32]:
        """Each event's patient."""
        return owners(self.bounds)

    def known_by(self, patient: NDArray[Any], time: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each patient and time, the position just past that patient's last event known at or before the time."""
        return search_within(self.time, self.bounds[patient], self.bounds[patient + 1], time)

    def rows_of(self, subject_id: pa.Array, time: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each subject's row, or -1. Of a subject's several timelines, it is the last to have begun by the time."""
        first = pc.index_in(subject_id, self.subject_id).fill_null(-1).to_numpy().astype(np.int64)
        if len(self.subject_id.unique()) == len(self):
            return first
        subject = pc.index_in(self.subject_id, self.subject_id).to_numpy()
        begin = at(self.time, self.bounds[:-1], MISSING)
        order = np.lexsort((begin, subject))
        found = search_by_patient(subject[order], begin[order], first, time) - 1
        return np.where(first < 0, -1, order[np.maximum(found, subject[order].searchsorted(first))])

    def slice(self, first: int, end: int) -> "Timelines":
        """Those patients, without copying their events."""
        events = slice(self.bounds[first], self.bounds[end])
        return Timelines(
            subject_id=self.subject_id[first:end],
            birth_time=self.birth_time[first:end],
            sex=self.sex[first:end],
            bounds=self.bounds[first : end + 1] - self.bounds[first],
            strings=self.strings,
            time=self.time[events],
            code=self.code[events],
            category=self.category[:, events],
            value=self.value[:, events],
        )

    def take(self, patients: NDArray[Any]) -> "Timelines":
        """Those patients, in that order."""
        first, end = self.bounds[patients], self.bounds[patients + 1]
        return replace(
            self._with_events(ranges(first, end), bounds_of(end - first)),
            subject_id=self.subject_id.take(patients),
            birth_time=self.birth_time[patients],
            sex=self.sex[patients],
        )

    def keep_events(self, kept: NDArray[np.bool_]) -> "Timelines":
        """The same patients, with only the events where `kept` is true."""
        return self.take_events(np.flatnonzero(kept))

    def take_events(self, positions: NDArray[Any]) -> "Timelines":
        """The same patients, with the events at these positions, which ascend and may repeat."""
        return self._with_events(positions, positions.searchsorted(self.bounds))

    def _with_events(self, positions: NDArray[Any], bounds: NDArray[np.int64]) -> "Timelines":
        columns = {name: getattr(self, name).take(positions, axis=-1) for name in ("time", "code", "category", "value")}
        return replace(self, bounds=bounds, **columns)

    def own_strings(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]:
        """Each patient's own sorted list of strings, as positions in `strings` with their bounds, and `code` and
        `category` as positions in those lists."""
        width = max(len(self.strings), 1)
        offset = self.patient.astype(np.int64) * width
        slot, event = np.nonzero(self.category != NO_CATEGORY)
        pairs = pa.array(np.concatenate([offset + self.code, offset[event] + self.category[slot, event]]))
        pairs = pairs.dictionary_encode()
        order = np.argsort(pairs.dictionary.to_numpy())
        owner, strings = np.divmod(pairs.dictionary.to_numpy()[order], width)
        bounds = owner.searchsorted(np.arange(len(self) + 1))
        position = np.empty(len(order), np.int32)
        position[order] = np.arange(len(order)) - bounds[owner]
        renumbered = position.take(pairs.indices.to_numpy())
        category = np.full(self.category.shape, NO_CATEGORY, np.int32)
        category[slot, event] = renumbered[len(self.code) :]
        return strings, bounds, renumbered[: len(self.code)], category

    def each(self, *, text_ids: bool = False) -> Iterator[Timeline]:
        """One Timeline for each patient. Ids are numbers where all are plain, unless `text_ids`."""
        ids = self.subject_id if text_ids else output_ids(self.subject_id)
        strings, string_bounds, code, category = self.own_strings()
        texts = np.array(self.strings.to_pylist(), object)
        for patient, subject_id in enumerate(ids.to_pylist()):
            events = slice(*self.bounds[patient : patient + 2])
            birth_time = int(self.birth_time[patient])
            yield Timeline(
                subject_id=subject_id,
                birth_time=None if birth_time == MISSING else birth_time,
                sex=SEXES[self.sex[patient]],
                strings=texts[strings[string_bounds[patient] : string_bounds[patient + 1]]].tolist(),
                time=self.time[events],
                code=code[events],
                category=category[:, events],
                value=self.value[:, events],
            )

    @classmethod
    def of(cls, timelines: "list[Timeline]") -> "Timelines":
        """One or more patients as a block."""
        strings = pa.array(sorted({string for timeline in timelines for string in timeline.strings}), pa.string())
        code, category = [], []
        for timeline in timelines:
            found = pc.index_in(pa.array(timeline.strings, pa.string()), strings).to_numpy()
            renumbered = np.append(found, NO_CATEGORY).astype(np.int32)
            code.append(renumbered[timeline.code])
            category.append(renumbered[timeline.category])
        births = [MISSING if timeline.birth_time is None else timeline.birth_time for timeline in timelines]
        return cls(
            subject_id=pa.array([str(timeline.subject_id) for timeline in timelines], pa.string()),
            birth_time=np.array(births, np.int64),
            sex=np.array([SEXES.index(timeline.sex) for timeline in timelines], np.int8),
            bounds=bounds_of(np.array([len(timeline.time) for timeline in timelines])),
            strings=strings,
            time=np.concatenate([timeline.time for timeline in timelines]),
            code=np.concatenate(code),
            category=np.concatenate(category, axis=1),
            value=np.concatenate([timeline.value for timeline in timelines], axis=1),
        )
