"""The TFRecord container: each record's length and content, each followed by its checksum."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import google_crc32c
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.errors import DataError
from tfrecords_spec.byte_strings import by_length, content_of, joined, packed

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_MASK = 0xA282EAD8


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return _CHECKSUM.pack((((crc >> 15) | (crc << 17)) + _MASK) & 0xFFFFFFFF)


def frame(record: bytes) -> bytes:
    length = _LENGTH.pack(len(record))
    return b"".join([length, _checksum(length), record, _checksum(record)])


def frame_all(records: pa.LargeBinaryArray) -> tuple[bytes, int]:
    """`frame` of each record, end to end, and the sum of their checksums."""
    length = pc.binary_length(records).to_numpy()
    heads = by_length(length, lambda size: _LENGTH.pack(size) + _checksum(_LENGTH.pack(size)))
    crc = np.fromiter(map(google_crc32c.value, records.to_pylist()), np.uint32, len(records))
    masked = (((crc >> 15) | (crc << 17)) + np.uint32(_MASK)).astype("<u4")
    framed = joined([heads, records, packed(masked, np.arange(len(records) + 1))])
    return content_of(framed).tobytes(), int(crc.sum(dtype=np.uint64))


def record_bounds(content: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each record of a whole, verified file starts and ends."""
    head, edges, position = _LENGTH.size + _CHECKSUM.size, [0], 0
    while position < len(content):
        position += head + _LENGTH.unpack_from(content, position)[0] + _CHECKSUM.size
        edges.append(position)
    frames = np.array(edges, np.int64)
    return frames[:-1] + head, frames[1:] - _CHECKSUM.size


def read_records(file: BinaryIO, name: str) -> Iterator[bytes]:
    """Beam's reader needs Beam and TensorFlow's needs TensorFlow; this one serves both sides."""

    def verified(data: bytes) -> bytes:
        if file.read(_CHECKSUM.size) != _checksum(data):
            raise DataError(f"{name} is damaged or cut short. Build the lake again with `hetev preprocess`.")
        return data

    while length := file.read(_LENGTH.size):
        yield verified(file.read(_LENGTH.unpack(verified(length))[0]))
