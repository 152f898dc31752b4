"""Grouping rows by patient through a file, so that memory does not grow with the data.

Rows are sorted into many small buckets by subject. A shard is a run of buckets, and so one stretch of each spill.
A spill holds its rows, then the offsets and the text of its subjects' ids, and then its other strings.
"""

import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import IO, Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from beam_jobs.engine.threads import ordered_map
from hetev_core.errors import DataError
from hetev_core.folders import naming
from tfrecords_spec.byte_strings import content_of, offsets_of, packed
from tfrecords_spec.coded import CodedRows, hashes
from tfrecords_spec.ids import without_parts
from tfrecords_spec.ragged import patient_bounds

BUCKET_BITS = 13
FIRST_SPILL_BYTES = 24 << 20
SPILL_BYTES = 128 << 20
SHARD_BYTES = 48 << 20
MOST_ROWS = 20_000_000
"""Of one bucket, and so of one patient, whose rows are sorted in memory."""

_ROWS_AT_ONCE = 1 << 16
_STRINGS = pa.schema([("string", pa.string())])

Read = Callable[[int, int], NDArray[np.uint8]]
"""Returns a copy of the stored bytes from a start to an end."""
Store = Callable[[Iterable[Any]], Read]
"""Keeps the bytes of some chunks."""

# Beam pickles what passes between steps, so a Read holds a key to this and not the file itself.
_open_files: dict[str, tuple[IO[bytes], threading.Lock]] = {}


class Stretch(Protocol):
    """Some of a shard's rows."""

    @property
    def dtype(self) -> np.dtype[np.void]: ...

    def read(self) -> CodedRows: ...


@dataclass(frozen=True)
class BucketSizes:
    rows: NDArray[np.int64]
    bytes: NDArray[np.int64]

    @classmethod
    def total(cls, parts: Iterable["BucketSizes"]) -> "BucketSizes":
        total = cls(np.zeros(2**BUCKET_BITS, np.int64), np.zeros(2**BUCKET_BITS, np.int64))
        for part in parts:
            total = cls(total.rows + part.rows, total.bytes + part.bytes)
        return total

    @classmethod
    def of(cls, rows: CodedRows) -> "BucketSizes":
        counts = np.bincount(_buckets(rows.subjects)[rows.rows["subject"]], minlength=2**BUCKET_BITS)
        return cls(counts, counts * rows.rows.itemsize)

    def shards(self) -> list[range]:
        """The buckets of shards of about equal size. They follow from the rows alone, not from how work was divided."""
        if self.rows.max() > MOST_ROWS:
            raise DataError(
                f"A patient has over {MOST_ROWS:,} events, which is the limit. Is subject_id the right column?"
            )
        before = np.append(0, self.bytes.cumsum())
        count = -(-before[-1] // SHARD_BYTES)
        edges = [*np.unique(before.searchsorted(np.arange(count) * before[-1] // max(count, 1))), 2**BUCKET_BITS]
        return [range(first, end) for first, end in pairwise(edges) if before[end] > before[first]]


@dataclass(frozen=True)
class Layout:
    read: Read
    dtype: np.dtype[np.void]
    offsets_start: int  # in bytes, like the next three
    ids_start: int
    strings_start: int
    end: int


@dataclass(frozen=True)
class SpilledStretch:
    layout: Layout
    rows: range
    subjects: range

    @property
    def dtype(self) -> np.dtype[np.void]:
        return self.layout.dtype

    def read(self) -> CodedRows:
        def array(dtype: Any, start: int, positions: range) -> NDArray[Any]:
            size = np.dtype(dtype).itemsize
            return layout.read(start + positions.start * size, start + positions.stop * size).view(dtype)

        layout = self.layout
        rows = array(layout.dtype, 0, self.rows)
        offsets = array(np.int64, layout.offsets_start, range(self.subjects.start, self.subjects.stop + 1))
        ids = array(np.uint8, layout.ids_start, range(offsets[0], offsets[-1]))
        strings = pa.ipc.read_record_batch(pa.py_buffer(layout.read(layout.strings_start, layout.end)), _STRINGS)[0]
        rows["subject"] -= self.subjects.start
        return CodedRows(rows, packed(ids, offsets - offsets[0]).cast(pa.string()), strings).trimmed()


@dataclass(frozen=True)
class Spill:
    layout: Layout
    rows: NDArray[np.int32]  # the bounds of each bucket's
    subjects: NDArray[np.int32]

    @property
    def sizes(self) -> BucketSizes:
        counts = np.diff(self.rows).astype(np.int64)
        return BucketSizes(counts, counts * self.layout.dtype.itemsize)

    def stretch(self, buckets: range) -> SpilledStretch | None:
        """None where those buckets are empty."""
        edges = [buckets.start, buckets.stop]
        rows = range(*self.rows[edges])
        return SpilledStretch(self.layout, rows, range(*self.subjects[edges])) if rows else None


@contextmanager
def nameless_files(folder: str | None = None) -> Iterator[Store]:
    """A Store on the disk of `folder`, by default the temporary one. However this process ends, no rows stay behind."""
    key = uuid.uuid4().hex
    with (
        naming(folder or f"{tempfile.gettempdir()} (TMPDIR sets this folder)"),
        tempfile.TemporaryFile(dir=folder) as file,
    ):
        _open_files[key] = file, threading.Lock()
        try:
            yield partial(_append, key)
        finally:
            del _open_files[key]


def _append(key: str, chunks: Iterable[Any]) -> Read:
    file, lock = _open_files[key]
    with lock:
        start = file.seek(0, 2)
        file.writelines(chunks)
        file.flush()
    return partial(_read, key, start)


def _read(key: str, offset: int, start: int, end: int) -> NDArray[np.uint8]:
    file, lock = _open_files[key]
    content = np.empty(end - start, np.uint8)
    with lock:
        file.seek(offset + start)
        file.readinto(content)  # type: ignore[attr-defined]
    return content


def in_memory(chunks: Iterable[Any]) -> Read:
    """A Store."""
    content = np.frombuffer(b"".join(chunks), np.uint8)
    return lambda start, end: content[start:end].copy()


def spill(batches: Iterable[CodedRows], store: Store) -> list[Spill]:
    return list(ordered_map(lambda parts: spill_rows(merged(parts), store), gathered(batches), threads=1))


def spill_rows(coded: CodedRows, store: Store) -> Spill:
    """Stores the rows in the order of their buckets."""
    subject_bucket = _buckets(coded.subjects)
    subject_order = np.argsort(subject_bucket, kind="stable")
    new_subject = np.argsort(subject_order).astype(np.uint32)
    row_bucket = subject_bucket[coded.rows["subject"]]
    row_order = np.argsort(row_bucket, kind="stable")

    def rows() -> Iterator[memoryview]:
        for first in range(0, len(row_order), _ROWS_AT_ONCE):
            chunk = coded.rows.take(row_order[first : first + _ROWS_AT_ONCE])
            chunk["subject"] = new_subject[chunk["subject"]]
            yield chunk.view(np.uint8).data

    subjects = coded.subjects.take(subject_order).cast(pa.large_binary())
    offsets, ids = offsets_of(subjects), content_of(subjects)
    strings = pa.record_batch([coded.strings], _STRINGS).serialize()
    read = store(chain(rows(), [offsets.tobytes(), ids.tobytes(), strings]))
    starts = np.cumsum([coded.rows.nbytes, offsets.nbytes, ids.nbytes, strings.size]).tolist()
    bounds = [patient_bounds(bucket, 2**BUCKET_BITS).astype(np.int32) for bucket in (row_bucket, subject_bucket)]
    return Spill(Layout(read, coded.rows.dtype, *starts), *bounds)


def gathered(batches: Iterable[CodedRows]) -> Iterator[list[CodedRows]]:
    """Runs of batches that have one type of row, for one spill each.

    They grow to SPILL_BYTES, so a small table takes little memory and a large one few spills.
    """
    waiting: dict[np.dtype[np.void], list[CodedRows]] = {}
    size, limit = 0, FIRST_SPILL_BYTES
    for batch in batches:
        if len(batch.rows):
            waiting.setdefault(batch.rows.dtype, []).append(batch)
            size += batch.rows.nbytes + batch.strings.nbytes + batch.subjects.nbytes
        if size >= min(limit, SPILL_BYTES):
            yield from waiting.values()
            waiting, size, limit = {}, 0, limit * 11 // 10
    yield from waiting.values()


def merged(parts: list[CodedRows]) -> CodedRows:
    """Empties `parts`, to free their memory."""
    rows = CodedRows.concat(parts)
    parts.clear()
    return rows


def plan_shards(spills: Sequence[Spill]) -> list[list[Stretch]]:
    shards = BucketSizes.total(spill.sizes for spill in spills).shards()
    return [[stretch for spill in spills if (stretch := spill.stretch(buckets))] for buckets in shards]


def gather(stretches: Sequence[Stretch], dtype: np.dtype[np.void]) -> CodedRows:
    """The stretches' rows of that type."""
    parts = [stretch.read() for stretch in stretches if stretch.dtype == dtype]
    return CodedRows.concat([CodedRows.empty(dtype), *parts])


def _buckets(subjects: pa.StringArray) -> NDArray[np.uint16]:
    return (hashes(without_parts(subjects)) >> (64 - BUCKET_BITS)).astype(np.uint16)
