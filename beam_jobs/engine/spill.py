"""Grouping rows by patient through files, so that memory does not grow with the data.

Rows are sorted into many small buckets by subject. A shard is a run of buckets, and so one stretch of each file.
"""

import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from beam_jobs.engine.threads import ordered_map
from beam_jobs.files import open_file, write_file
from hetev_core.errors import DataError
from hetev_core.folders import naming
from tfrecords_spec.coded import CodedRows

BUCKET_BITS = 13
SPILL_BYTES = 128 << 20
SHARD_BYTES = 64 << 20
MOST_ROWS = 20_000_000
"""Of one bucket, and so of one patient, whose rows are sorted in memory."""

Store = Callable[[Iterable[Any]], str]
"""Writes a new file, and returns its path."""


@dataclass(frozen=True)
class Stretch:
    """Some rows of a spill file, by byte. The file's strings follow all its rows."""

    path: str
    dtype: np.dtype[np.void]
    start: int
    end: int
    strings_start: int

    def read(self) -> CodedRows:
        rows = np.empty((self.end - self.start) // self.dtype.itemsize, self.dtype)
        with open_file(self.path) as file:
            file.seek(self.start)
            rows.view(np.uint8)[:] = np.frombuffer(file.read(self.end - self.start), np.uint8)
            file.seek(self.strings_start)
            strings = pa.ipc.read_record_batch(pa.py_buffer(file.read()), _STRINGS)[0]
        return CodedRows(rows, strings).trimmed()


@dataclass(frozen=True)
class Spill:
    path: str
    dtype: np.dtype[np.void]
    offsets: NDArray[np.int64]  # the byte at which each bucket starts, and the last one ends


_STRINGS = pa.schema([("string", pa.string())])


def store_in(folder: str, chunks: Iterable[Any]) -> str:
    """A Store. Each attempt writes files of its own, so a retry cannot disturb another."""
    write_file(path := f"{folder}/{uuid.uuid4().hex}", chunks, durable=False)
    return path


@contextmanager
def nameless_files() -> Iterator[Store]:
    """A Store for this process alone. However that ends, no patient's rows stay behind."""

    def store(chunks: Iterable[Any]) -> str:
        file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        path = Path(f"/dev/fd/{file.fileno()}")
        with naming(f"{tempfile.gettempdir()} (TMPDIR sets this folder)"), path.open("wb") as writer:
            writer.writelines(chunks)
        return str(path)

    with ExitStack() as stack:
        yield store


def spill(batches: Iterable[CodedRows], store: Store) -> list[Spill]:
    def write(parts: list[CodedRows]) -> Spill:
        merged = CodedRows.concat(parts)
        parts.clear()
        hashed = merged.rows["subject_id"].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        buckets = (hashed >> np.uint64(64 - BUCKET_BITS)).astype(np.uint16)
        order = np.argsort(buckets, kind="stable")
        offsets = np.searchsorted(buckets[order], np.arange(2**BUCKET_BITS + 1, dtype=np.uint16)) * merged.rows.itemsize
        rows = (merged.rows.take(order[at : at + 65536]).view(np.uint8).data for at in range(0, len(order), 65536))
        path = store(chain(rows, [pa.record_batch([merged.strings], _STRINGS).serialize()]))
        return Spill(path, merged.rows.dtype, offsets)

    return list(ordered_map(write, _gathered(batches), threads=1))


def _gathered(batches: Iterable[CodedRows]) -> Iterator[list[CodedRows]]:
    waiting: dict[np.dtype[np.void], list[CodedRows]] = {}
    size = 0
    for batch in batches:
        if len(batch.rows):
            waiting.setdefault(batch.rows.dtype, []).append(batch)
            size += batch.rows.nbytes + batch.strings.nbytes
        if size >= SPILL_BYTES:
            yield from waiting.values()
            waiting, size = {}, 0
    yield from waiting.values()


def plan_shards(spills: Sequence[Spill]) -> list[list[Stretch]]:
    """Shards of about equal size. They follow from the rows alone, not from how files and workers divided them."""
    if not spills:
        return []
    offsets = np.sum([spill.offsets for spill in spills], axis=0)
    if np.sum([np.diff(spill.offsets) // spill.dtype.itemsize for spill in spills], axis=0).max() > MOST_ROWS:
        raise DataError(f"A patient has over {MOST_ROWS:,} events, which is the limit. Is subject_id the right column?")
    count = -(-offsets[-1] // SHARD_BYTES)
    edges = [*np.unique(np.searchsorted(offsets, np.arange(count) * offsets[-1] // count)), 2**BUCKET_BITS]
    shards = [
        [
            Stretch(spill.path, spill.dtype, int(spill.offsets[first]), int(spill.offsets[end]), int(spill.offsets[-1]))
            for spill in spills
            if spill.offsets[end] > spill.offsets[first]
        ]
        for first, end in pairwise(edges)
    ]
    return [shard for shard in shards if shard]


def gather(stretches: Sequence[Stretch], dtype: np.dtype[np.void]) -> CodedRows:
    nothing = CodedRows(np.empty(0, dtype), pa.array([], pa.string()))
    return CodedRows.concat([nothing, *(stretch.read() for stretch in stretches if stretch.dtype == dtype)])
