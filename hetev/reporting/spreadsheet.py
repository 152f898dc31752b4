"""CSV that a spreadsheet opens without running any cell as a formula."""

import csv
from collections.abc import Iterable
from typing import TextIO


def safe_cell(value: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would evaluate. Numbers pass, so pass them as numbers."""
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@＝＋－＠"))):
        return "'" + value
    return value


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """`file` must have been opened with newline=""."""
    csv.writer(file).writerows(map(safe_cell, row) for row in rows)
