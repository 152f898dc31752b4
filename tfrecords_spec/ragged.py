"""Many patients' rows in one flat array: patient `p` has the rows from `bounds[p]` up to `bounds[p + 1]`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def bounds_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def owners(bounds: NDArray[np.int64]) -> NDArray[np.int32]:
    """Each row's patient."""
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def ranges(first: NDArray[Any], end: NDArray[Any]) -> NDArray[np.int64]:
    """The numbers of each range [first, end), one range after another."""
    bounds = bounds_of(end - first)
    return np.arange(bounds[-1]) + np.repeat(first - bounds[:-1], end - first)


def starts(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows differ from the row before in any of the columns."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def search_within(
    values: NDArray[Any], first: NDArray[Any], end: NDArray[Any], wanted: NDArray[Any]
) -> NDArray[np.int64]:
    """For each sorted range [first, end) of `values`, the position just past its last value up to `wanted`."""
    found = first.astype(np.int64)
    longest = int(np.max(end - first, initial=0))
    for bit in reversed(range(longest.bit_length())):
        further = found + (1 << bit)
        fits = (further <= end) & (values.take(further - 1, mode="clip") <= wanted)
        found = np.where(fits, further, found)
    return found
