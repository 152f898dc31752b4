"""Numbers that look random, but depend only on a record's content."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def mix(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each row of these columns of integers. Stored runs hold such hashes, so it must never change."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed += column.astype(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads low bits upwards
        mixed ^= mixed >> np.uint64(32)
    return mixed
