"""A task's samples, encoded once and then read in any order without being held in memory."""

import copy
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from rich.progress import Progress

from hetev_core.errors import DataError
from tfrecords_spec.encoding import EVENT, SEXES, Encoder, Sample, ages
from tfrecords_spec.lake import Lake
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timeline
from tfrecords_spec.vocabulary import Vocabulary, fit_vocabulary

_ROW = np.dtype(
    [
        ("subject_id", "i8"),
        ("prediction_time", "i8"),
        ("label", "?"),
        ("age", "f4"),
        ("sex", "i1"),
        ("first", "i8"),
        ("count", "i4"),
    ]
)


class StoredSamples(Sequence[Sample]):
    """Events wait in a nameless private file, which vanishes with the process. Overlapping windows share them."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # with no flush, which a full disk would fail again
        self._parts = [np.empty(0, _ROW)]

    def add(self, encoder: Encoder, timeline: Timeline, samples: pa.Table, max_events: int) -> None:
        time = prediction_times(samples)
        needed, start, end = encoder.histories(timeline, time, max_events)
        rows = np.empty(len(time), _ROW)
        rows["subject_id"], rows["prediction_time"] = timeline.subject_id, time
        rows["label"] = samples["boolean_value"].to_numpy()
        rows["age"], rows["sex"] = ages(timeline, time), SEXES.index(timeline.sex)
        rows["first"] = self._file.tell() // EVENT.itemsize + start
        rows["count"] = end - start
        self._parts.append(rows)
        self._file.write(encoder.encode(timeline, needed).tobytes())

    def finish(self) -> None:
        rows = np.concatenate(self._parts)
        self.rows, self._parts = rows[np.lexsort((rows["prediction_time"], rows["subject_id"]))], []
        self._file.flush()

    def shortened(self, most: int) -> "StoredSamples":
        """The same samples with only their last events."""
        shorter = copy.copy(self)
        shorter.rows = self.rows.copy()
        shorter.rows["count"] = np.minimum(self.rows["count"], most)
        shorter.rows["first"] += self.rows["count"] - shorter.rows["count"]
        return shorter

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: Any) -> Any:
        _, time, _, age, sex, first, count = self.rows[position].item()
        content = os.pread(self._file.fileno(), count * EVENT.itemsize, first * EVENT.itemsize)
        return Sample(np.frombuffer(content, EVENT), time, age, sex)

    @property
    def labels(self) -> NDArray[np.bool_]:
        return self.rows["label"]


@dataclass(frozen=True)
class Dataset:
    vocabulary: Vocabulary
    train: StoredSamples
    tuning: StoredSamples
    held_out: StoredSamples


def choose_task(lake: Lake, task: str | None) -> str:
    tasks = lake.events.tasks
    task = task or next(iter(tasks), "")
    if task not in tasks:
        raise DataError(f"The lake at {lake.path} has no task {task!r}. It has: {', '.join(tasks) or 'none'}.")
    train = tasks[task].splits["train"]
    if not 0 < train.positives < train.samples:
        raise DataError(
            f"The training split of {task} has {train.positives} positives among {train.samples} samples, and a model"
            " needs both outcomes to learn from. Use more patients, another --task, or another --split in preprocess."
        )
    return task


def prepare(
    lake: Lake, scratch: Path, progress: Progress, task: str, max_events: int, min_count: int | None
) -> Dataset:
    """Two passes over the lake: one fits the vocabulary on the training split, and one encodes every split."""

    def patients(description: str, *splits: str) -> Iterator[tuple[Timeline, pa.Table]]:
        bar = progress.add_task(description, total=sum(lake.events.tasks[task].splits[s].patients for s in splits))
        for patient in lake.patients(task, splits):
            progress.advance(bar)
            yield patient
        progress.remove_task(bar)

    codes = lake.table(lake.events.codes)
    descriptions = dict(zip(codes["code"].to_pylist(), codes["description"].to_pylist(), strict=True))
    training = ((timeline, prediction_times(samples)) for timeline, samples in patients("Counting events", "train"))
    vocabulary = fit_vocabulary(training, descriptions, max_events, min_count)
    if not vocabulary.types:
        raise DataError(f"No event type occurs {vocabulary.min_count} times in training windows. Lower --min-count.")
    encoder, stores = Encoder(vocabulary), {split: StoredSamples(scratch) for split in SPLITS}
    for timeline, samples in patients("Encoding events", *SPLITS):
        stores[samples["split"][0].as_py()].add(encoder, timeline, samples, max_events)
    for store in stores.values():
        store.finish()
    return Dataset(vocabulary, **stores)


def prediction_times(samples: pa.Table) -> NDArray[np.int64]:
    return samples["prediction_time"].to_numpy().astype(np.int64)


def in_batches(samples: Iterable[Sample], size: int) -> Iterator[list[Sample]]:
    remaining = iter(samples)
    while batch := list(islice(remaining, size)):
        yield batch
