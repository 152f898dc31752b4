"""Delimited text as blocks of whole rows, which threads can then parse side by side."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv as pacsv

from beam_jobs.tables.columns import TEXT, VERBATIM, Columns, locate, plain_name
from beam_jobs.tables.spellings import EMPTY
from hetev_core.errors import DataError

BLOCK_BYTES = 8 << 20
MAX_ROW_BYTES = 64 << 20
HEAD_BYTES = 1 << 16
_HEADER_WITHIN_ROWS = 30
_NOT_UTF8 = "is not UTF-8 text. Save it as CSV UTF-8."


@dataclass(frozen=True)
class Header:
    delimiter: str
    width: int
    positions: dict[str, int]
    row: int  # its own, counted from 1
    end: int  # where the data starts, in bytes


def find_header(path: str, head: bytes, columns: Columns) -> Header:
    """The header is the early row that names most of the columns, so a title may stand above it."""
    if not head.strip():
        raise DataError(f"{path} is empty.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DataError(f"{path} {_NOT_UTF8}")
    wanted, end, candidates = set(map(plain_name, columns)), 0, []
    for row, line in enumerate(head.splitlines(keepends=True)[:_HEADER_WITHIN_ROWS], 1):
        end += len(line)
        for delimiter in ",;\t|":
            names = next(csv.reader([line.decode("utf-8-sig", "replace")], delimiter=delimiter, skipinitialspace=True))
            candidates.append((len(wanted.intersection(map(plain_name, names))), delimiter, names, row, end))
    _, delimiter, names, row, end = max(candidates, key=lambda candidate: candidate[0])
    return Header(delimiter, len(names), locate(path, names, columns), row, end)


def blocks(path: str, file: BinaryIO, header: Header, rest: bytes) -> Iterator[bytes | memoryview]:
    """`rest` is what was read beyond the header."""
    while more := file.read(BLOCK_BYTES):
        data = rest + more
        end = len(data)
        while True:
            end = data.rfind(b"\n", 0, end) + 1 or data.rfind(b"\r", 0, max(end - 1, 0)) + 1
            if (quote := _open_quote(data, end, header)) is None:
                break
            end = quote
        if end:
            yield memoryview(data)[:end]
        rest = data[end:]
        if len(rest) > MAX_ROW_BYTES:
            raise DataError(f"{path} has a row of over {MAX_ROW_BYTES >> 20} MB. Is a quotation mark left open?")
    if _open_quote(rest, len(rest), header) is not None:
        raise DataError(f"{path} ends inside quotation marks: it is cut short, or a quotation mark is left open.")
    if rest:
        yield rest


def _open_quote(data: bytes, end: int, header: Header) -> int | None:
    """Where the quoted field that is still open at `end` starts.

    An odd run of quotes within a field either closes it or is plain text, so nothing before such a run matters.
    """
    field_starts, openings = f"{header.delimiter}\r\n".encode(), []
    while (last := data.rfind(b'"', 0, end)) >= 0:
        end = last
        while end and data[end - 1] == ord('"'):
            end -= 1
        if (last - end) % 2 == 0:
            if end and data[end - 1] not in field_starts:
                break
            openings.append(end)
    return openings[0] if len(openings) % 2 else None


def parse(
    path: str, block: bytes | memoryview, header: Header, columns: Columns, *, typed: bool
) -> tuple[dict[str, pa.Array], dict[int, str | None]]:
    """The block's columns, and the rows left out of them, by position, with the cause. Blank rows have none.

    Columns are strings unless `typed` and every cell has Arrow's own spelling.
    """
    skipped: dict[int, str | None] = {}

    def skip(row: pacsv.InvalidRow) -> str:
        blank = not re.search(rf"[^\s{re.escape(header.delimiter)}]", row.text)
        skipped[row.number - 1] = None if blank else f"has {row.actual_columns} fields, and the header {header.width}"
        return "skip"

    types = {
        str(position): columns[name].type if typed or columns[name].type == TEXT.type else VERBATIM.type
        for name, position in header.positions.items()
    }
    try:
        table = pacsv.read_csv(
            pa.BufferReader(block),
            pacsv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=list(map(str, range(header.width)))
            ),
            pacsv.ParseOptions(
                delimiter=header.delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=skip
            ),
            pacsv.ConvertOptions(column_types=types, include_columns=list(types), null_values=EMPTY),
        )
    except pa.ArrowInvalid:
        if typed:
            return parse(path, block, header, columns, typed=False)
        raise DataError(f"{path} {_NOT_UTF8}") from None
    if block[-1] not in b"\r\n" and skipped.get(len(table) + len(skipped) - 1):
        raise DataError(f"{path} is cut short: it ends in the middle of a row.")
    return {name: table[str(position)].combine_chunks() for name, position in header.positions.items()}, skipped
