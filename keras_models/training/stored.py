"""A split's samples, encoded once and then read in any order without being held in memory."""

import tempfile
import threading
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import EVENT, Events, Rows, Samples


class EventFile:
    """Events in a nameless private file, which vanishes with the process."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # with no flush, which a full disk would fail again
        self._reading = threading.Lock()
        self.length = 0

    def append(self, events: Events) -> None:
        self._file.write(events.view(np.uint8).data)
        self.length += len(events)

    def mapped(self) -> Events:
        """Every event. Only those that are looked at take memory."""
        self._file.flush()
        if not self.length:
            return np.empty(0, EVENT)
        return np.asarray(np.memmap(self._file, EVENT, "r"))

    def read(self, first: NDArray[np.int64], end: NDArray[np.int64]) -> Events:
        """The ranges [first, end), one after another."""
        events = np.empty((end - first).sum(), EVENT)
        unfilled, raw = events.view(np.uint8).data, self._file.raw
        with self._reading:
            for start, stop in zip((first * EVENT.itemsize).tolist(), (end * EVENT.itemsize).tolist(), strict=True):
                raw.seek(start)
                while start < stop:  # one read gives at most 2 GB
                    count = raw.readinto(unfilled[: stop - start])
                    start, unfilled = start + count, unfilled[count:]
        return events


@dataclass(frozen=True)
class StoredSamples(Samples):
    """Labelled samples in order of patient and time. Indexing reads just the events that those samples need."""

    labels: NDArray[np.bool_]
    table: pa.Table  # subject_id, prediction_time, boolean_value and whatever else the lake says of each
    file: EventFile

    def __getitem__(self, rows: Rows) -> Samples:
        chosen = super().__getitem__(rows)
        if not len(chosen):
            return chosen
        # Windows that overlap or touch are read once, as one range.
        order = np.argsort(chosen.first, kind="stable")
        first, reached = chosen.first[order], np.maximum.accumulate(chosen.end[order])
        opens = np.append(True, first[1:] > reached[:-1])
        range_first, range_end = first[opens], reached[np.append(opens[1:], True)]
        range_shift = range_end - (range_end - range_first).cumsum()
        shift = np.empty(len(order), np.int64)
        shift[order] = range_shift[opens.cumsum() - 1]
        events = self.file.read(range_first, range_end)
        first, end = chosen.first - shift, chosen.end - shift
        return Samples(events, chosen.patient, first, end, chosen.prediction_time, chosen.age, chosen.sex)


class SampleWriter:
    """Gathers the samples of one split, a block of patients at a time."""

    def __init__(self, folder: Path) -> None:
        self._file = EventFile(folder)
        self._parts: list[pa.Table] = []

    def add(self, samples: Samples, table: pa.Table) -> None:
        """`table` has a row for each sample, with subject_id, prediction_time and boolean_value."""
        shift = self._file.length
        columns = {
            "timeline": samples.patient,
            "first": samples.first + shift,
            "end": samples.end + shift,
            "age": samples.age,
            "sex": samples.sex,
        }
        for name, column in columns.items():
            table = table.append_column(name, pa.array(column))
        self._parts.append(table)
        self._file.append(samples.events)

    def finish(self) -> StoredSamples:
        # A subject may have several timelines, and the samples of each stay together.
        order = [(name, "ascending") for name in ("subject_id", "timeline", "prediction_time")]
        table = pa.concat_tables(self._parts).sort_by(order)
        self._parts = []
        subjects = table["subject_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        return StoredSamples(
            events=self._file.mapped(),
            patient=starts(subjects).cumsum() - 1,
            prediction_time=table["prediction_time"].to_numpy().astype(np.int64),
            labels=np.array(table["boolean_value"].to_numpy(), bool),
            table=table.drop_columns(["timeline", "first", "end", "age", "sex"]),
            file=self._file,
            **{name: np.array(table[name].to_numpy()) for name in ("first", "end", "age", "sex")},
        )
