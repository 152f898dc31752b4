"""Grouping rows by patient through files, so that memory does not grow with the data.

Rows are sorted into many small buckets by subject. A shard is a run of buckets, and so one stretch of each file.
A file holds its rows, then the offsets and the text of its subjects' ids, and then its other strings.
"""

import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from beam_jobs.engine.threads import ordered_map
from beam_jobs.files import open_file, write_file
from hetev_core.errors import DataError
from hetev_core.folders import naming
from tfrecords_spec.byte_strings import content_of, offsets_of, packed
from tfrecords_spec.coded import CodedRows, hashes
from tfrecords_spec.ids import without_parts
from tfrecords_spec.ragged import patient_bounds

BUCKET_BITS = 13
SPILL_BYTES = 128 << 20
SHARD_BYTES = 48 << 20
MOST_ROWS = 20_000_000
"""Of one bucket, and so of one patient, whose rows are sorted in memory."""

_ROWS_AT_ONCE = 1 << 16
_STRINGS = pa.schema([("string", pa.string())])

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Store = Callable[[Iterable[Any]], Opener]
"""Writes a new file."""


@dataclass(frozen=True)
class SpillFile:
    open: Opener
    dtype: np.dtype[np.void]
    offsets_start: int  # in bytes, like the next two
    ids_start: int
    strings_start: int


@dataclass(frozen=True)
class Spill:
    file: SpillFile
    rows: NDArray[np.int32]  # the bounds of each bucket's
    subjects: NDArray[np.int32]


@dataclass(frozen=True)
class Stretch:
    """Some buckets of a spill file."""

    file: SpillFile
    rows: range
    subjects: range

    def read(self) -> CodedRows:
        def array(dtype: Any, start: int, positions: range) -> NDArray[Any]:
            size = np.dtype(dtype).itemsize
            opened.seek(start + positions.start * size)
            return np.frombuffer(bytearray(opened.read(len(positions) * size)), dtype)

        with self.file.open() as opened:
            rows = array(self.file.dtype, 0, self.rows)
            offsets = array(np.int64, self.file.offsets_start, range(self.subjects.start, self.subjects.stop + 1))
            ids = array(np.uint8, self.file.ids_start, range(offsets[0], offsets[-1]))
            opened.seek(self.file.strings_start)
            strings = pa.ipc.read_record_batch(pa.py_buffer(opened.read()), _STRINGS)[0]
        rows["subject"] -= self.subjects.start
        return CodedRows(rows, packed(ids, offsets - offsets[0]).cast(pa.string()), strings).trimmed()


def store_in(folder: str, chunks: Iterable[Any]) -> Opener:
    """A Store. Each attempt writes files of its own, so a retry cannot disturb another."""
    path = f"{folder}/{uuid.uuid4().hex}"
    write_file(path, chunks, durable=False)
    return partial(open_file, path)


@contextmanager
def nameless_files() -> Iterator[Store]:
    """A Store whose files one thread of this process reads. However it ends, no patient's rows stay behind."""
    folder = f"{tempfile.gettempdir()} (TMPDIR sets this folder)"

    def store(chunks: Iterable[Any]) -> Opener:
        file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.writelines(chunks)
        file.flush()
        return partial(nullcontext, file)

    with naming(folder), ExitStack() as stack:
        yield store


def spill(batches: Iterable[CodedRows], store: Store) -> list[Spill]:
    return list(ordered_map(partial(_write, store), _gathered(batches), threads=1))


def _write(store: Store, parts: list[CodedRows]) -> Spill:
    merged = CodedRows.concat(parts)
    parts.clear()
    subject_bucket = (hashes(without_parts(merged.subjects)) >> (64 - BUCKET_BITS)).astype(np.uint16)
    subject_order = np.argsort(subject_bucket, kind="stable")
    new_subject = np.argsort(subject_order).astype(np.uint32)
    row_bucket = subject_bucket[merged.rows["subject"]]
    row_order = np.argsort(row_bucket, kind="stable")

    def rows() -> Iterator[memoryview]:
        for first in range(0, len(row_order), _ROWS_AT_ONCE):
            chunk = merged.rows.take(row_order[first : first + _ROWS_AT_ONCE])
            chunk["subject"] = new_subject[chunk["subject"]]
            yield chunk.view(np.uint8).data

    subjects = merged.subjects.take(subject_order).cast(pa.large_binary())
    offsets, ids = offsets_of(subjects), content_of(subjects)
    strings = pa.record_batch([merged.strings], _STRINGS).serialize()
    opener = store(chain(rows(), [offsets.tobytes(), ids.tobytes(), strings]))
    starts = np.cumsum([merged.rows.nbytes, offsets.nbytes, ids.nbytes]).tolist()
    bounds = [patient_bounds(bucket, 2**BUCKET_BITS).astype(np.int32) for bucket in (row_bucket, subject_bucket)]
    return Spill(SpillFile(opener, merged.rows.dtype, *starts), *bounds)


def _gathered(batches: Iterable[CodedRows]) -> Iterator[list[CodedRows]]:
    waiting: dict[np.dtype[np.void], list[CodedRows]] = {}
    size = 0
    for batch in batches:
        if len(batch.rows):
            waiting.setdefault(batch.rows.dtype, []).append(batch)
            size += batch.rows.nbytes + batch.strings.nbytes + batch.subjects.nbytes
        if size >= SPILL_BYTES:
            yield from waiting.values()
            waiting, size = {}, 0
    yield from waiting.values()


def plan_shards(spills: Sequence[Spill]) -> list[list[Stretch]]:
    """Shards of about equal size. They follow from the rows alone, not from how files and workers divided them."""
    if not spills:
        return []
    if np.diff(np.sum([spill.rows for spill in spills], axis=0, dtype=np.int64)).max() > MOST_ROWS:
        raise DataError(f"A patient has over {MOST_ROWS:,} events, which is the limit. Is subject_id the right column?")
    sizes = np.sum([spill.rows.astype(np.int64) * spill.file.dtype.itemsize for spill in spills], axis=0)
    count = -(-sizes[-1] // SHARD_BYTES)
    edges = [*np.unique(sizes.searchsorted(np.arange(count) * sizes[-1] // count)), 2**BUCKET_BITS]
    shards = [
        [
            Stretch(spill.file, range(*spill.rows[[first, end]]), range(*spill.subjects[[first, end]]))
            for spill in spills
            if spill.rows[end] > spill.rows[first]
        ]
        for first, end in pairwise(edges)
    ]
    return [shard for shard in shards if shard]


def gather(stretches: Sequence[Stretch], dtype: np.dtype[np.void]) -> CodedRows:
    """The stretches' rows of that type."""
    parts = [stretch.read() for stretch in stretches if stretch.file.dtype == dtype]
    return CodedRows.concat([CodedRows.empty(dtype), *parts])
