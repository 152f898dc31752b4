"""Reading a lake."""

import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import google_crc32c
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hetev_core import old_lakes
from hetev_core.errors import DataError
from tfrecords_spec.blocks import SAMPLES, Block, block, patient_by_patient
from tfrecords_spec.concepts import ConceptMap, ConceptRow
from tfrecords_spec.framing import read_records
from tfrecords_spec.histories import Histories
from tfrecords_spec.manifest import FORMAT_VERSION, MANIFEST, Events, EventShard, Manifest, StoredFile
from tfrecords_spec.records import decode_timelines
from tfrecords_spec.remarks import event_remarks
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timeline, Timelines

Opener = Callable[[str], BinaryIO]
"""Opens a path or URL for reading, and raises FileNotFoundError where there is none."""

_REBUILD = "Build the lake again with `hetev preprocess`."


def open_local(path: str) -> BinaryIO:
    return io.BufferedReader(io.FileIO(path))


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True, repr=False)
class Lake:
    """An open lake. It can stand wherever its path can."""

    path: str
    manifest: Manifest
    opener: Opener

    @classmethod
    def open(cls, path: str | os.PathLike[str], opener: Opener = open_local) -> "Lake":
        path = os.fspath(path).rstrip("/")
        try:
            with opener(f"{path}/{MANIFEST}") as file:
                content = file.read()
            version = msgspec.json.decode(content, type=_Version).format_version
            if not 1 <= version <= FORMAT_VERSION:
                raise DataError(f"{path} has format version {version}. Upgrade hetev to read it.")
            manifest = msgspec.json.decode(content, type=Manifest)
        except (FileNotFoundError, NotADirectoryError):
            raise DataError(f"There is no lake at {path}. Build one with `hetev preprocess SOURCE`.") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DataError(f"{path}/{MANIFEST} is damaged ({error}). {_REBUILD}") from None
        if version == 1 and (events := manifest.events):
            for name, task in events.tasks.items():
                events.tasks[name] = old_lakes.upgrade_task(name, task, events.settings, events.fingerprint)
        return cls(path, manifest, opener)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        holds = []
        if events := self.manifest.events:
            holds += [f"{events.patients:,} patients", f"tasks {', '.join(events.tasks)}"]
        if notes := self.manifest.notes:
            holds.append(f"{notes.counts['notes']:,} notes")
        return "\n".join([f"Lake at {self.path}: {'; '.join(holds)}.", *self.remarks])

    @property
    def events(self) -> Events:
        if self.manifest.events is None:
            raise DataError(f"The lake at {self.path} holds no events. Add them with `hetev preprocess SOURCE`.")
        return self.manifest.events

    @property
    def remarks(self) -> list[str]:
        """What was left out that the user may have meant to be read."""
        return list(event_remarks(self.manifest.events)) if self.manifest.events else []

    @property
    def concepts(self) -> ConceptMap:
        """Which of its codes are concepts."""
        return ConceptMap(
            [self.events.layout], msgspec.convert(self.events.settings.get("concepts", []), list[ConceptRow])
        )

    def blocks(self, task: str, splits: tuple[str, ...] = SPLITS) -> Iterator[Block]:
        """The patients who have samples of the task in those default splits, a shard at a time."""
        for shard in self.events.shards:
            samples = self._samples(shard, task)
            samples = samples.filter(pc.is_in(samples["split"], pa.array(splits, pa.string())))
            if not len(samples):
                continue
            if self.manifest.format_version == 1:
                timelines = self.timelines(shard)
                patient = old_lakes.sample_patients(samples, timelines.subject_id)
            else:
                rows, positions = np.unique(samples["patient"].to_numpy(), return_inverse=True)
                timelines, patient = decode_timelines(self._content(shard.timelines), rows), pa.array(positions)
            yield block(timelines, samples.select(SAMPLES.names).set_column(0, "patient", patient.cast(pa.int32())))

    def samples(self, task: str) -> pa.Table:
        """All of a task's samples, without reading a timeline: SAMPLES, with a text `subject_id` for `patient`."""
        samples = pa.concat_tables(self._samples(shard, task) for shard in self.events.shards)
        return samples.select(SAMPLES.names).set_column(0, "subject_id", samples["subject_id"].cast(pa.string()))

    def patients(self, task: str, splits: tuple[str, ...] = SPLITS) -> Iterator[tuple[Timeline, pa.Table]]:
        """Each timeline that has samples of the task in those splits, with the samples in time order."""
        for timeline, samples in patient_by_patient(self.blocks(task, splits), text_ids=self.events.text_ids):
            yield timeline, samples.add_column(0, "task", pa.repeat(task, len(samples)))

    def timelines(self, shard: EventShard) -> Timelines:
        """All the shard's patients."""
        return decode_timelines(self._content(shard.timelines))

    def histories(self, shard: EventShard) -> Histories:
        """All the shard's patients, with their stays and outcomes, and when each event happened."""
        self.require_histories()
        tables = {name: self.table(stored) for name, stored in shard.tables.items()}
        return Histories.from_tables(self.timelines(shard), tables)

    def require_histories(self) -> None:
        if self.events and self.manifest.format_version == 1:
            raise old_lakes.needs_format_2(self.path, "stays, outcomes or the times at which events happened")

    def records(self, stored: StoredFile) -> Iterator[bytes]:
        """The records of one of the lake's TFRecord files."""
        with self._open(stored) as file:
            yield from read_records(file, f"{self.path}/{stored.path}")
            if file.tell() != stored.size:  # a cut between two records passes every checksum
                raise self._damaged(stored)

    def table(self, stored: StoredFile) -> pa.Table:
        """One of the lake's Parquet files."""
        # Arrow's threads can outlive the read. One that frees the content while Python exits aborts the process.
        return pq.ParquetFile(pa.BufferReader(self._content(stored)), pre_buffer=False).read(use_threads=False)

    def check_sizes(self) -> None:
        """Finds a file that is missing or cut short, without reading any."""
        for stored in _stored_files(self.manifest):
            with self._open(stored) as file:
                if file.seek(0, io.SEEK_END) != stored.size:
                    raise self._damaged(stored)

    def verify(self) -> None:
        """Reads every file that the manifest names, in any section."""
        for stored in _stored_files(self.manifest):
            checksum = google_crc32c.Checksum()
            with self._open(stored) as file:
                while chunk := file.read(1 << 24):
                    checksum.update(chunk)
            if int.from_bytes(checksum.digest()) != stored.crc32c:
                raise self._damaged(stored)

    def _content(self, stored: StoredFile) -> bytes:
        with self._open(stored) as file:
            content = file.read()
        if len(content) != stored.size or google_crc32c.value(content) != stored.crc32c:
            raise self._damaged(stored)
        return content

    def _samples(self, shard: EventShard, task: str) -> pa.Table:
        samples = self.table(shard.samples)
        return old_lakes.upgrade_samples(samples.filter(pc.equal(samples["task"], task)), SAMPLES)

    def _open(self, stored: StoredFile) -> BinaryIO:
        try:
            return self.opener(f"{self.path}/{stored.path}")
        except FileNotFoundError:
            if stored not in _stored_files(Lake.open(self.path, self.opener).manifest):
                raise DataError(f"{self.path} was built anew while it was being read. Repeat the command.") from None
            raise DataError(f"{self.path}/{stored.path} is missing. {_REBUILD}") from None

    def _damaged(self, stored: StoredFile) -> DataError:
        return DataError(f"{self.path}/{stored.path} is damaged or cut short. {_REBUILD}")


def _stored_files(entry: object) -> Iterator[StoredFile]:
    if isinstance(entry, StoredFile):
        yield entry
    elif isinstance(entry, msgspec.Struct):
        yield from _stored_files(msgspec.structs.astuple(entry))
    elif isinstance(entry, dict):
        yield from _stored_files(list(entry.values()))
    elif isinstance(entry, list | tuple):
        for inner in entry:
            yield from _stored_files(inner)
