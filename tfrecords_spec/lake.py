"""Reading a lake."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import google_crc32c
import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hetev_core import old_lakes
from hetev_core.errors import DataError
from tfrecords_spec.blocks import SAMPLES, Block, block
from tfrecords_spec.framing import read_records
from tfrecords_spec.manifest import FORMAT_VERSION, MANIFEST, Events, Manifest, StoredFile
from tfrecords_spec.records import decode_timeline
from tfrecords_spec.splits import SPLITS
from tfrecords_spec.timeline import Timeline, Timelines

Opener = Callable[[str], BinaryIO]
"""Opens a path or URL for reading, and raises FileNotFoundError where there is none."""

_REBUILD = "Build the lake again with `hetev preprocess`."


def open_local(path: str) -> BinaryIO:
    return io.BufferedReader(io.FileIO(path))


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Lake:
    path: str
    manifest: Manifest
    opener: Opener

    @classmethod
    def open(cls, path: str, opener: Opener = open_local) -> "Lake":
        path = path.rstrip("/")
        try:
            with opener(f"{path}/{MANIFEST}") as file:
                content = file.read()
            if (version := msgspec.json.decode(content, type=_Version).format_version) != FORMAT_VERSION:
                raise DataError(f"{path} has format version {version}. Upgrade hetev to read it.")
            manifest = msgspec.json.decode(content)
            if manifest.get("events"):
                manifest["events"] = old_lakes.upgrade_events(manifest["events"])
            return cls(path, msgspec.convert(manifest, Manifest), opener)
        except (FileNotFoundError, NotADirectoryError):
            raise DataError(f"There is no lake at {path}. Build one with `hetev preprocess SOURCE`.") from None
        except (msgspec.DecodeError, KeyError, TypeError, AttributeError, UnicodeDecodeError, RecursionError) as error:
            raise DataError(f"{path}/{MANIFEST} is damaged ({error}). {_REBUILD}") from None

    @property
    def events(self) -> Events:
        if self.manifest.events is None:
            raise DataError(f"The lake at {self.path} holds no events. Add them with `hetev preprocess SOURCE`.")
        return self.manifest.events

    def records(self, stored: StoredFile) -> Iterator[bytes]:
        with self._open(stored) as file:
            yield from read_records(file, f"{self.path}/{stored.path}")
            if file.tell() != stored.size:  # a cut between two records passes every checksum
                raise self._damaged(stored)

    def table(self, stored: StoredFile) -> pa.Table:
        with self._open(stored) as file:
            content = file.read()
        if google_crc32c.value(content) != stored.crc32c:
            raise self._damaged(stored)
        # Arrow's threads can outlive the read. One that frees `content` while Python exits aborts the process.
        return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)

    def blocks(self, task: str, splits: tuple[str, ...] = SPLITS) -> Iterator[Block]:
        """The patients who have samples of the task in those default splits, a shard at a time."""
        for shard in self.events.shards:
            samples = self.table(shard.samples)
            wanted = pc.and_(pc.equal(samples["task"], task), pc.is_in(samples["split"], pa.array(splits)))
            if not len(samples := samples.filter(wanted)):
                continue
            timelines = Timelines.of([decode_timeline(record) for record in self.records(shard.timelines)])
            patient = pc.index_in(samples["subject_id"].cast(pa.string()), timelines.subject_id)
            samples = old_lakes.upgrade_samples(samples.append_column("patient", patient), SAMPLES)
            yield block(timelines, samples.select(SAMPLES.names))

    def samples(self, task: str) -> pa.Table:
        """All of a task's samples, without reading a timeline: SAMPLES, with a text `subject_id` for `patient`."""
        samples = pa.concat_tables(self.table(shard.samples) for shard in self.events.shards)
        samples = old_lakes.upgrade_samples(samples.filter(pc.equal(samples["task"], task)), SAMPLES)
        return samples.select(SAMPLES.names).set_column(0, "subject_id", samples["subject_id"].cast(pa.string()))

    def patients(self, task: str, splits: tuple[str, ...]) -> Iterator[tuple[Timeline, pa.Table]]:
        """Each timeline that has samples of the task in those splits, with the samples in time order."""
        for shard in self.events.shards:
            samples = self.table(shard.samples)
            wanted = pc.and_(pc.equal(samples["task"], task), pc.is_in(samples["split"], pa.array(splits)))
            samples = samples.filter(wanted).sort_by([("subject_id", "ascending"), ("prediction_time", "ascending")])
            subjects = samples["subject_id"].to_numpy()
            for timeline in map(decode_timeline, self.records(shard.timelines)):
                first, end = (subjects.searchsorted(timeline.subject_id, side) for side in ("left", "right"))
                if end > first:
                    yield timeline, samples.slice(first, end - first)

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
    elif isinstance(entry, msgspec.Struct | list):
        for inner in entry if isinstance(entry, list) else msgspec.structs.astuple(entry):
            yield from _stored_files(inner)
