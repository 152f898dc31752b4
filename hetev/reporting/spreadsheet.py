"""CSV that a spreadsheet opens without running any cell as a formula."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from hetev_core.folders import replacing


def safe_cell(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would evaluate. Numbers pass, so pass them as numbers."""
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@＝＋－＠"))):
        return "'" + value
    return value


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """`file` must have been opened with newline=""."""
    csv.writer(file).writerows(map(safe_cell, row) for row in rows)


def table_text(table: pa.Table) -> str:
    text = io.StringIO(newline="")
    write_rows(text, [table.column_names, *(row.values() for row in table.to_pylist())])
    return text.getvalue()


def write_table(path: Path, table: pa.Table) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    with replacing(path) as draft:
        draft.write_bytes(table_text(table).encode())
