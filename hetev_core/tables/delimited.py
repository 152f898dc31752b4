"""Delimited text as blocks of whole rows, which threads can then parse side by side."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as pacsv

from hetev_core.errors import DataError
from hetev_core.tables import quotes
from hetev_core.tables.cells import Cells
from hetev_core.tables.columns import STRINGS, Columns, find_columns
from hetev_core.tables.options import Reading

BLOCK_BYTES = 8 << 20
MAX_ROW_BYTES = 64 << 20
HEAD_BYTES = 1 << 16
_HEADER_WITHIN_ROWS = 30


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    row: int  # its own, counted from 1
    end: int  # where the data starts, in bytes
    quoted: bool = True


class Block(NamedTuple):
    """Whole rows: data[:end]."""

    data: bytes
    end: int


def find_header(path: str, head: bytes, columns: Columns, reading: Reading) -> Header:
    """The header is the early row that names most of the columns, so a title may stand above it."""
    if not head.strip():
        raise DataError(f"{path} is empty.")
    best, best_score, end = Header([], ",", 0, 0), (-1, 0), 0
    for row, line in enumerate(head.splitlines(keepends=True)[:_HEADER_WITHIN_ROWS], 1):
        if best_score[0] >= 3:
            break  # No title names that many.
        end += len(line)
        for delimiter in ",;\t|":
            names = next(csv.reader([line.decode("utf-8-sig", "replace")], delimiter=delimiter, skipinitialspace=True))
            named = len(find_columns(names, columns, reading))
            score = named, sum(map(bool, names)) if named or row == 1 else 0
            if score > best_score and (named > best_score[0] or row == best.row):
                best, best_score = Header(names, delimiter, row, end, reading.quoted_tabs or delimiter != "\t"), score
    head[: best.end].decode()  # A file in another encoding has no header to find, and that is the cause to give.
    return best


def blocks(path: str, file: BinaryIO, header: Header, rest: bytes) -> Iterator[Block]:
    """`rest` is what was read beyond the header."""
    while more := file.read(BLOCK_BYTES):
        data = rest + more
        end = len(data)
        while True:
            end = data.rfind(b"\n", 0, end) + 1 or data.rfind(b"\r", 0, max(end - 1, 0)) + 1
            if not header.quoted or (quote := quotes.open_quote(data, end, header.delimiter)) is None:
                break
            end = quote
        if end:
            yield Block(data, end)
        rest = data[end:]
        if len(rest) > MAX_ROW_BYTES:
            raise DataError(f"{path} has a row of over {MAX_ROW_BYTES >> 20} MB. Is a quotation mark left open?")
    if rest:
        yield Block(rest, len(rest))


def parse(
    path: str, block: Block, header: Header, positions: dict[str, int], columns: Columns, reading: Reading
) -> Cells:
    """The block's wanted columns, as strings."""
    width = len(header.names)
    skipped: dict[int, str | None] = {}

    def skip(row: pacsv.InvalidRow) -> str:
        blank = not re.search(rf"[^\s{re.escape(header.delimiter)}]", row.text)
        skipped[row.number - 1] = None if blank else f"has {row.actual_columns} fields, and the header {width}"
        return "skip"

    data, end = block
    has_quotes = header.quoted and b'"' in data
    if has_quotes:
        quotes.check_closed(data, end, header.delimiter, width)
    repetitive = [name for name, column in columns.items() if column.type == STRINGS]
    types = {str(position): STRINGS if name in repetitive else pa.string() for name, position in positions.items()}
    try:
        table = pacsv.read_csv(
            pa.BufferReader(memoryview(data)[:end]),
            pacsv.ReadOptions(use_threads=False, block_size=end + 1, column_names=list(map(str, range(width)))),
            pacsv.ParseOptions(
                delimiter=header.delimiter,
                quote_char='"' if header.quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            pacsv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", "NULL", "NaN"],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        raise reading.wrong_encoding(path) from None

    rows, ends_its_line = len(table) + len(skipped), data[end - 1] in b"\r\n"
    if has_quotes and rows != np.count_nonzero(np.frombuffer(data, np.uint8, end - 1) == ord("\n")) + 1:
        quotes.check_quotes(data, end, header.delimiter, width)
    if not ends_its_line and skipped.get(rows - 1):
        raise DataError(f"{path} is cut short: it ends in the middle of a row.")
    found = {name: single_array(table[str(position)]) for name, position in positions.items()}
    return Cells(found, len(table), skipped)


def single_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
