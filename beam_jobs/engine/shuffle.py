"""Rows as they cross Beam's shuffle: in compressed Arrow batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from beam_jobs.engine.spill import in_memory, spill_rows
from tfrecords_spec.coded import CodedRows


@dataclass(frozen=True)
class PackedRows:
    """A Stretch that carries its rows with it."""

    dtype: np.dtype[np.void]
    content: bytes

    @classmethod
    def of(cls, coded: CodedRows) -> "PackedRows":
        fields = [pa.array(coded.rows[name]) for name in coded.rows.dtype.names or ()]
        # The columns differ in length, so each is the one list in a batch of one row.
        lists = [
            pa.ListArray.from_arrays([0, len(column)], column) for column in (coded.subjects, coded.strings, *fields)
        ]
        batch = pa.record_batch(lists, [str(number) for number in range(len(lists))])
        content = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(content, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        return cls(coded.rows.dtype, content.getvalue().to_pybytes())

    def read(self) -> CodedRows:
        batch = pa.ipc.open_stream(self.content, options=pa.ipc.IpcReadOptions(use_threads=False)).read_next_batch()
        subjects, strings, *fields = (column.values for column in batch.columns)
        rows = np.empty(len(fields[0]), self.dtype)
        for name, field in zip(self.dtype.names or (), fields, strict=True):
            rows[name] = field.to_numpy()
        return CodedRows(rows, subjects, strings)

    def by_shard(self, shards: Sequence[range]) -> Iterator[tuple[int, "PackedRows"]]:
        """The rows of each shard that has some, with the shard's number. `shards` holds each one's buckets."""
        spill = spill_rows(self.read(), in_memory)
        for number, buckets in enumerate(shards):
            if stretch := spill.stretch(buckets):
                yield number, PackedRows.of(stretch.read())
