"""Columns of byte strings, one for each record, so that records are cut and joined without a loop over them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def packed(values: NDArray[Any], bounds: NDArray[np.int64]) -> pa.LargeBinaryArray:
    """For each range between two bounds, the bytes of those values."""
    offsets = pa.py_buffer(bounds.astype(np.int64) * values.itemsize)
    content = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, [None, offsets, content])


def cut(content: NDArray[np.uint8], start: NDArray[np.int64], end: NDArray[np.int64]) -> pa.LargeBinaryArray:
    """A copy of each range [start, end) of the content. The ranges ascend and do not overlap."""
    edges = np.append(np.column_stack([start, end]), len(content))
    return packed(content, edges).take(np.arange(0, 2 * len(start), 2))


def joined(columns: Sequence[pa.LargeBinaryArray]) -> pa.LargeBinaryArray:
    """Each record's strings, one after another."""
    return pc.binary_join_element_wise(*columns, pa.scalar(b"", pa.large_binary()))


def offsets_of(strings: pa.LargeBinaryArray) -> NDArray[np.int64]:
    return np.frombuffer(strings.buffers()[1], np.int64)[strings.offset : strings.offset + len(strings) + 1]


def content_of(strings: pa.LargeBinaryArray, dtype: Any = np.uint8) -> NDArray[Any]:
    """All the strings end to end, as numbers of that type."""
    offsets = offsets_of(strings)
    return np.frombuffer(strings.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]].view(dtype)


def by_length(length: NDArray[Any], header: Callable[[int], bytes]) -> pa.LargeBinaryArray:
    """The header for each length. Lengths repeat, so each is worked out once."""
    encoded = pa.array(length).dictionary_encode()
    return pa.array(map(header, encoded.dictionary.to_pylist()), pa.large_binary()).take(encoded.indices)
