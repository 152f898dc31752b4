"""A task's samples, encoded once and then read in any order without being held in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from rich.progress import Progress

from hetev_core.errors import DataError
from keras_models.training.stored import SampleWriter, StoredSamples
from tfrecords_spec.encoding import Encoder, Sample
from tfrecords_spec.lake import Lake
from tfrecords_spec.manifest import SAMPLE_SCHEMA
from tfrecords_spec.samples import Samples
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timeline
from tfrecords_spec.vocabulary import Vocabulary, fit_vocabulary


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
    encoder, stores = Encoder(vocabulary), {split: SampleWriter(scratch) for split in SPLITS}
    for store in stores.values():
        store.add(Samples.blank()[:0], SAMPLE_SCHEMA.empty_table())
    for timeline, samples in patients("Encoding events", *SPLITS):
        stores[samples["split"][0].as_py()].add(
            encoder.samples(timeline, prediction_times(samples), max_events), samples
        )
    return Dataset(vocabulary, **{split: store.finish() for split, store in stores.items()})


def prediction_times(samples: pa.Table) -> NDArray[np.int64]:
    return samples["prediction_time"].to_numpy().astype(np.int64)


def in_batches(samples: Iterable[Sample], size: int) -> Iterator[list[Sample]]:
    remaining = iter(samples)
    while batch := list(islice(remaining, size)):
        yield batch
