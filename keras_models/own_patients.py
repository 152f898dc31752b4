"""Knowing a run's own patients again in other records.

An id is not enough, as two hospitals may both have a patient 17. So a run also keeps each patient's birth time and
the hashes of a few of their events. The same patient may come back with later events, or without the earlier ones.
"""

import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.event_runs import PATIENTS
from keras_models.run_folder import read_table
from tfrecords_spec.coded import MISSING
from tfrecords_spec.hashing import mix
from tfrecords_spec.ragged import bounds_of, owners, ranges
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import NO_CATEGORY, Timelines
from tfrecords_spec.vocabulary import fold, look_up

STRANGER = -1
"""In the place of a position in SPLITS."""
_MARKS = 5


def describe_patients(timelines: Timelines, split: NDArray[np.int8]) -> pa.Table:
    """The rows of a run's file of patients: one for each timeline, with its position in SPLITS."""
    # Numbers tell patients apart best, so other events serve only for those who have none.
    has_value = ~np.isnan(timelines.value[0])
    patient_has_value = np.bincount(timelines.patient[has_value], minlength=len(timelines)) > 0
    candidates = np.flatnonzero(has_value | ~patient_has_value[timelines.patient])
    bounds = candidates.searchsorted(timelines.bounds)
    lengths = np.diff(bounds)
    counts = np.minimum(lengths, _MARKS)
    mark_bounds = bounds_of(counts)
    patient = owners(mark_bounds)
    number = np.arange(len(patient)) - mark_bounds[patient]
    evenly_spread = candidates[bounds[patient] + number * lengths[patient] // counts[patient]]
    return pa.table(
        {
            "subject_id": timelines.subject_id,
            "split": pa.array(SPLITS).take(split),
            "birth_time": timelines.birth_time,
            "mark_times": pa.LargeListArray.from_arrays(mark_bounds, timelines.time[evenly_spread]),
            "marks": pa.LargeListArray.from_arrays(mark_bounds, _marks(timelines, evenly_spread)),
        }
    )


def _marks(timelines: Timelines, events: NDArray[np.integer]) -> NDArray[np.uint32]:
    """A hash of each event's time and its number, or else its category, or else its code."""
    value, category = timelines.value[0, events], timelines.category[0, events]
    content, no_number = value.view(np.uint32).astype(np.int64), np.isnan(value)
    text = np.where(category != NO_CATEGORY, category, timelines.code[events])[no_number]
    content[no_number] = look_up(timelines.strings, text, lambda string: zlib.crc32(fold(string).encode()))
    return mix(timelines.time[events], content).astype(np.uint32)


class OwnPatients:
    """The patients of a run's own data."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        ids = table["subject_id"].combine_chunks().dictionary_encode()
        self._ids, subject = ids.dictionary, ids.indices.to_numpy()
        self._rows_by_subject = np.argsort(subject, kind="stable")
        self._bounds = bounds_of(np.bincount(subject, minlength=len(self._ids)))
        self._split = pc.index_in(table["split"], pa.array(SPLITS)).to_numpy().astype(np.int8)

    @classmethod
    def read(cls, folder: Path) -> "OwnPatients | None":
        """None for a run that keeps no list of its patients: an export, or a run of format 1."""
        return cls(read_table(folder / PATIENTS)) if (folder / PATIENTS).exists() else None

    def splits_of(self, timelines: Timelines) -> NDArray[np.int8]:
        """Each timeline's position in SPLITS, or STRANGER."""
        subject = pc.index_in(timelines.subject_id, self._ids).fill_null(-1).to_numpy()
        namesakes = np.flatnonzero(subject >= 0)
        first, end = self._bounds[subject[namesakes]], self._bounds[subject[namesakes] + 1]
        row, timeline = self._rows_by_subject[ranges(first, end)], np.repeat(namesakes, end - first)
        same = self._are_the_same(self.table.take(row), timelines.take(timeline))
        # All timelines of a subject share a split. One who is listed twice counts where the run learned most.
        of_subject = np.full(len(self._ids) + 1, len(SPLITS), np.int8)
        np.minimum.at(of_subject, subject[timeline[same]], self._split[row[same]])
        of_subject[of_subject == len(SPLITS)] = STRANGER
        return of_subject[subject]

    @staticmethod
    def _are_the_same(known: pa.Table, timelines: Timelines) -> NDArray[np.bool_]:
        """Row by row: most of the marks that lie in the timeline's span are in it; with none there, the birth is."""
        marks = known["marks"].combine_chunks()
        patient = pc.list_parent_indices(marks).to_numpy()
        time = known["mark_times"].combine_chunks().flatten().to_numpy()
        first, end = timelines.known_by(patient, time - 1), timelines.known_by(patient, time)
        in_span = (end > timelines.bounds[patient]) & (first < timelines.bounds[patient + 1])
        mark = np.repeat(np.arange(len(time)), end - first)
        found = np.zeros(len(time), bool)
        found[mark[_marks(timelines, ranges(first, end)) == marks.flatten().to_numpy()[mark]]] = True
        comparable, matching = (np.bincount(patient[chosen], minlength=len(known)) for chosen in (in_span, found))

        births = known["birth_time"].to_numpy(), timelines.birth_time
        births_known, births_equal = (births[0] != MISSING) & (births[1] != MISSING), births[0] == births[1]
        # Birth times made from an age may shift between exports, so all marks together outweigh them.
        by_marks = (2 * matching > comparable) & (births_equal | ~births_known | (matching == _MARKS))
        return np.where(comparable > 0, by_marks, births_known & births_equal)
