"""Many tf.train.Example records at once, byte for byte as protobuf writes them one at a time.

Every field here is a tag byte, a length and that many bytes:
Example(Features(Entry(name, Feature(BytesList(value, value, ...))), Entry(...), ...)).
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.byte_strings import by_length, content_of, cut, joined, offsets_of, packed
from tfrecords_spec.example import BytesList
from tfrecords_spec.ragged import bounds_of

_FIRST_FIELD, _SECOND_FIELD = 0x0A, 0x12

Span = tuple[NDArray[np.int64], NDArray[np.int64]]
"""Where something starts and ends in each record."""


def _header(length: int, tag: int = _FIRST_FIELD) -> bytes:
    header = [tag]
    while length >= 128:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length])


def _entry_header(name: str, length: int) -> bytes:
    """All of an Entry that precedes a BytesList's content of that length."""
    feature = _header(length)
    entry = _header(len(name)) + name.encode() + _header(len(feature) + length, _SECOND_FIELD) + feature
    return _header(len(entry) + length) + entry


def _lengths(columns: Sequence[pa.LargeBinaryArray]) -> NDArray[np.int64]:
    return np.sum([np.diff(offsets_of(column)) for column in columns], axis=0)


def one_value(*parts: pa.LargeBinaryArray) -> list[pa.LargeBinaryArray]:
    """A feature that holds one value in each record: its parts, joined."""
    return [by_length(_lengths(parts), _header), *parts]


def string_list(strings: pa.Array, bounds: NDArray[np.int64]) -> list[pa.LargeBinaryArray]:
    """A feature that holds, in each record, the strings between two bounds."""
    values = joined(one_value(strings.cast(pa.large_binary())))
    return [packed(content_of(values), offsets_of(values)[bounds])]


def encode(features: Mapping[str, list[pa.LargeBinaryArray]]) -> pa.LargeBinaryArray:
    """The records of features made by `one_value` and `string_list`."""
    columns = []
    for name, parts in features.items():
        columns += [by_length(_lengths(parts), partial(_entry_header, name)), *parts]
    return joined(one_value(*columns))


def _enter(content: NDArray[np.uint8], start: NDArray[np.int64], end: NDArray[np.int64]) -> Span:
    """The inside of the field that begins at `start`. It is empty where no field is left before `end`."""
    more = start < end
    position, length, shift = start + more, np.zeros(len(start), np.int64), 0
    while more.any():
        byte = content[position] * more
        length |= (byte & 127).astype(np.int64) << shift
        position += more
        more, shift = byte >= 128, shift + 7
    return position, position + length


def find_features(content: NDArray[np.uint8], records: Span, names: Sequence[str]) -> dict[str, Span]:
    """The content of each feature's BytesList. Records hold them in this order, and may leave out the last ones."""
    position, end = _enter(content, *records)
    spans = {}
    for name in names:
        start, position = _enter(content, position, end)
        _, name_end = _enter(content, start, position)
        spans[name] = _enter(content, *_enter(content, name_end, position))
    return spans


def value_span(content: NDArray[np.uint8], feature: Span) -> Span:
    """Of a feature that holds one value."""
    return _enter(content, *feature)


def read_strings(content: NDArray[np.uint8], feature: Span) -> tuple[pa.StringArray, NDArray[np.int64]]:
    """All records' strings, and the bounds of each record's."""
    lists = cut(content, *feature)
    # Lists laid end to end are one long list to protobuf.
    values = pa.array(BytesList.FromString(content_of(lists).tobytes()).value[:], pa.large_binary())
    length = pc.binary_length(values).to_numpy()
    ends = bounds_of(length + _lengths([by_length(length, _header)]))
    return values.cast(pa.string()), ends.searchsorted(offsets_of(lists))
