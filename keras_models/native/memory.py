"""float32 arrays that kernels can fill and TensorFlow can take over without a copy."""

import math
import weakref
from typing import Any

import numpy as np
import pyarrow as pa

_SPARE: list[Any] = []


def empty(*shape: int) -> Any:
    # Arrow's pool aligns to 64 bytes, as TensorFlow demands, and reuses pages, which are slow to get afresh.
    return np.frombuffer(pa.allocate_buffer(4 * math.prod(shape)), np.float32).reshape(shape)


def recycled(size: int) -> Any:
    """Memory that returns to `_SPARE` after use. A trace is too large for the pool to keep."""
    try:
        memory = _SPARE.pop()
    except IndexError:
        memory = empty(0)
    if len(memory) < size:
        memory = empty(size + size // 4)  # room for the next batch to be a little longer
    lent = memory[:size]
    weakref.finalize(lent, _SPARE.append, memory)
    return lent


def zeros(*shape: int) -> Any:
    array = empty(*shape)
    array.fill(0)
    return array


def copy(array: Any) -> Any:
    duplicate = empty(*array.shape)
    duplicate[:] = array
    return duplicate
