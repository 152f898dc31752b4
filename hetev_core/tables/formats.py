"""Opening a table, whatever it is stored as, as a header and a run of pieces."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip
from isal.igzip_lib import IsalError

from hetev_core.errors import DataError
from hetev_core.tables import delimited, frames, workbooks
from hetev_core.tables.cells import Cells
from hetev_core.tables.columns import Columns, find_columns
from hetev_core.tables.options import Reading

EXTENSION = re.compile(r"\.((csv|tsv|psv|txt)(\.gz)?|parquet|xlsx(#.+)?)$", re.I)
BATCH_ROWS = 1 << 17

Piece = tuple[Callable[[], Cells], int]
"""A function that parses some rows, and how many bytes of the file they stand for."""


@dataclass(frozen=True)
class OpenTable:
    header: list[str]
    first_row: int  # the number of the first row of data, as a spreadsheet counts
    pieces: Callable[[dict[str, int], Columns], Iterator[Piece]]  # of the columns at these positions


def is_table(path: str) -> bool:
    return frames.is_in_memory(path) or bool(EXTENSION.search(path))


@contextmanager
def named_errors(path: str) -> Iterator[None]:
    """Turns the errors of a damaged file into messages that name it."""
    try:
        yield
    except EOFError:
        raise DataError(f"{path} is cut short: its gzip stream ends early. Download or copy it again.") from None
    except (igzip.BadGzipFile, IsalError):  # type: ignore[misc]
        raise DataError(f"{path} is damaged, cut short or not gzip. Download or copy it again.") from None
    except FileNotFoundError:
        raise DataError(f"{path} does not exist.") from None
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path} cannot be read: {error}") from None


@contextmanager
def open_table(path: str, opener: Callable[[str], BinaryIO], columns: Columns, reading: Reading) -> Iterator[OpenTable]:
    """`columns` serve to find the header below a title, and the sheet in a workbook."""
    if frames.is_in_memory(path):
        table = frames.table_in_memory(path)
        yield OpenTable(table.column_names, 1, partial(_frame_pieces, table))
        return
    with named_errors(path), opener(workbooks.file_and_sheet(path)[0]) as file:
        if path.lower().endswith(".parquet"):
            yield OpenTable(pq.ParquetFile(file).schema_arrow.names, 1, partial(_parquet_pieces, file))
        elif workbooks.is_workbook(path):
            yield _open_sheet(path, file, columns, reading)
        else:
            text = igzip.open(file) if path.lower().endswith(".gz") else file
            if not reading.is_utf8:
                text = cast(BinaryIO, codecs.EncodedFile(text, "utf-8", reading.encoding))
            try:
                yield open_text(path, text, file.tell, columns, reading)
            except UnicodeError:
                raise reading.wrong_encoding(path) from None


def open_text(path: str, text: BinaryIO, tell: Callable[[], int], columns: Columns, reading: Reading) -> OpenTable:
    """`text` is UTF-8, and `tell` says how much of the stored file has been read."""
    head = text.read(delimited.HEAD_BYTES)
    header = delimited.find_header(path, head, columns, reading)

    def pieces(positions: dict[str, int], wanted: Columns) -> Iterator[Piece]:
        told = 0
        for block in delimited.blocks(path, text, header, head[header.end :]):
            size, told = tell() - told, tell()
            yield partial(delimited.parse, path, block, header, positions, wanted, reading), size

    return OpenTable(header.names, header.row + 1, pieces)


def _open_sheet(path: str, file: BinaryIO, columns: Columns, reading: Reading) -> OpenTable:
    sheets = workbooks.sheets_as_csv(path, file)
    if not sheets:
        raise DataError(f"{path} is empty.")
    tables = {name: open_text(path, io.BytesIO(text), file.tell, columns, reading) for name, text in sheets.items()}
    named = {name: len(find_columns(table.header, columns, reading)) for name, table in tables.items()}
    best = [name for name, count in named.items() if count == max(named.values())]
    if len(best) > 1 and named[best[0]]:
        raise DataError(f"{path} has such a table in the sheets {', '.join(best)}. Name one, as in '{path}#{best[0]}'.")
    return tables[best[0]]


def _parquet_pieces(file: BinaryIO, positions: dict[str, int], columns: Columns) -> Iterator[Piece]:
    size, header = file.seek(0, 2), pq.ParquetFile(file)
    stored = {name: header.schema_arrow.names[position] for name, position in positions.items()}
    flat = {field.name for field in header.schema_arrow if not pa.types.is_nested(field.type)}
    repetitive = [stored[name] for name in stored if name in columns and columns[name].is_repetitive]
    parquet = pq.ParquetFile(
        file,
        metadata=header.metadata,
        read_dictionary=list(flat.intersection(repetitive)),
        buffer_size=1 << 20,
        pre_buffer=False,
    )
    for batch in parquet.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(stored.values())), use_threads=False):
        found = {name: batch[column] for name, column in stored.items()}
        yield partial(_stored_cells, found, len(batch)), size * len(batch) // parquet.metadata.num_rows


def _frame_pieces(table: pa.Table, positions: dict[str, int], _: Columns) -> Iterator[Piece]:
    size = table.get_total_buffer_size()
    for start in range(0, len(table), BATCH_ROWS):
        rows = table.slice(start, BATCH_ROWS)
        found = {name: delimited.single_array(rows.column(position)) for name, position in positions.items()}
        yield partial(_stored_cells, found, len(rows)), size * len(rows) // len(table)


def _stored_cells(found: dict[str, pa.Array], length: int) -> Cells:
    return Cells({name: _plain_type(cells) for name, cells in found.items()}, length, {})


def _plain_type(cells: pa.Array) -> pa.Array:
    """Each library has its own kinds of string, and categories of anything."""
    kinds_of_string = (pa.large_string(), pa.string_view())
    if pa.types.is_dictionary(cells.type):
        values = _plain_type(cells.dictionary)
        if pa.types.is_string(values.type) and len(values) <= len(cells):
            return pa.DictionaryArray.from_arrays(cells.indices, values, safe=False)
        return values.take(cells.indices)
    return cells.cast(pa.string()) if cells.type in kinds_of_string else cells
