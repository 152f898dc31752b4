"""The TFRecord container: each record's length and content, each followed by its checksum."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import google_crc32c

from hetev_core.errors import DataError

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return _CHECKSUM.pack((((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


def frame(record: bytes) -> bytes:
    length = _LENGTH.pack(len(record))
    return b"".join([length, _checksum(length), record, _checksum(record)])


def read_records(file: BinaryIO, name: str) -> Iterator[bytes]:
    """Beam's reader needs Beam and TensorFlow's needs TensorFlow; this one serves both sides."""

    def verified(data: bytes) -> bytes:
        if file.read(_CHECKSUM.size) != _checksum(data):
            raise DataError(f"{name} is damaged or cut short. Build the lake again with `hetev preprocess`.")
        return data

    while length := file.read(_LENGTH.size):
        yield verified(file.read(_LENGTH.unpack(verified(length))[0]))
