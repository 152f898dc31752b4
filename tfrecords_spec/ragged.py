"""Many patients' rows in one flat array: patient `p` has the rows from `bounds[p]` up to `bounds[p + 1]`."""

from collections.abc import Iterator
from itertools import pairwise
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


def patient_bounds(patient: NDArray[Any], patients: int) -> NDArray[np.int64]:
    """The bounds of rows that are sorted by their patient."""
    return bounds_of(np.bincount(patient, minlength=patients))


def search_by_patient(
    row_patient: NDArray[Any], row_time: NDArray[np.int64], patient: NDArray[Any], time: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Among rows sorted by patient and time, the position just past each patient's last row at or before the time."""
    return search_within(row_time, row_patient.searchsorted(patient), row_patient.searchsorted(patient, "right"), time)


def pieces(bounds: NDArray[np.int64], rows: int = 1 << 16) -> Iterator[tuple[int, int]]:
    """Ranges of whole patients with about that many rows each, so that work on one stays in the processor's cache."""
    edges = np.append(bounds.searchsorted(np.arange(0, bounds[-1], rows)), [0, len(bounds) - 1])
    return pairwise(np.unique(edges).tolist())


def at(values: NDArray[Any], positions: NDArray[Any], absent: Any) -> NDArray[Any]:
    """`values[positions]`, and `absent` where the position is -1 or just past the end."""
    return np.append(values, np.array(absent, values.dtype))[positions]
