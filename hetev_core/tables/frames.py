"""Tables in memory. For the length of a call each has a name, which readers take in place of a path."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from hetev_core.errors import DataError

TableOrPath = Any
"""A path, or a pandas, Polars or Arrow table, or a dict of columns."""

_named: dict[str, pa.Table] = {}


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_in_memory(path: str) -> bool:
    """Whether table_path made this path. Only this process can read it."""
    return path in _named


def table_in_memory(path: str) -> pa.Table:
    return _named[path]


@contextmanager
def table_path(given: TableOrPath, what: str) -> Iterator[str]:
    """Yields a path as it is, and for a table a name such as `<events>`. Nothing is written to disk."""
    if is_path(given):
        yield os.fspath(given)
        return
    table = _as_arrow(given, what).slice(0)  # an object of its own, to tell whether the name below became ours
    name, number = f"<{what}>", 1
    while _named.setdefault(name, table) is not table:
        number += 1
        name = f"<{what} {number}>"
    try:
        yield name
    finally:
        del _named[name]


def _as_arrow(given: Any, what: str) -> pa.Table:
    if hasattr(given, "iloc") and hasattr(given, "columns"):  # pandas, whose own conversion refuses mixed columns
        index_names = [name for name in given.index.names if name is not None and name not in given.columns]
        frame = given.reset_index(index_names) if index_names else given
        return _from_columns(list(frame.items()), what)
    if isinstance(given, Mapping):
        return _from_columns(list(given.items()), what)
    if hasattr(given, "__arrow_c_stream__"):
        try:
            return pa.table(given)
        except pa.ArrowInvalid:  # a single column
            pass
    raise DataError(
        f"The {what} must be a path, a pandas, Polars or Arrow table, or a dict of columns, "
        f"and got a {type(given).__name__}."
    )


def _from_columns(columns: list[tuple[Any, Any]], what: str) -> pa.Table:
    if any(isinstance(cells, str) or not hasattr(cells, "__len__") for _, cells in columns):
        raise DataError(f"Each column of the {what} must be a list or an array.")
    if len({len(cells) for _, cells in columns}) > 1:
        raise DataError(f"The columns of the {what} differ in length.")
    return pa.table([_column(cells) for _, cells in columns], names=[str(name) for name, _ in columns])


def _column(cells: Any) -> pa.Array:
    """Python objects of several types become text, as in a file: Arrow would drop a time's clock or zone."""
    holds_objects = getattr(cells, "dtype", "object") == "object" and not isinstance(cells, pa.Array | pa.ChunkedArray)
    try:
        array = pa.array(cells, from_pandas=True) if not isinstance(cells, pa.ChunkedArray) else cells
        if not (holds_objects and pa.types.is_temporal(array.type)):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
