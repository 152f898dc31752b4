"""Reading a table in typed batches, in bounded memory, with an account of the rows that could not be read."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import PurePath
from typing import BinaryIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal import igzip
from isal.igzip_lib import IsalError

from beam_jobs.engine.threads import ordered_map
from beam_jobs.files import open_file, visible_files
from beam_jobs.tables import delimited
from beam_jobs.tables.columns import BOOLEAN, ID, NUMBER, TEXT, TIME, VERBATIM, Column, Columns, locate
from beam_jobs.tables.spellings import Spellings
from hetev_core.errors import DataError
from tfrecords_spec.event_table import zone_kinds
from tfrecords_spec.manifest import UnreadableRow
from tfrecords_spec.text_values import clean_text

Result = TypeVar("Result")
Cells = tuple[dict[str, pa.Array], dict[int, str | None]]
Parser = Callable[[Spellings], Cells]
Pieces = Iterator[Parser]

MAX_UNREADABLE_PERCENT = 1.0
LISTED_PER_FILE = 100
EXTENSION = re.compile(r"\.((csv|tsv|txt)(\.gz)?|parquet)$", re.I)
_PARQUET_ROWS = 1 << 17
_CASTABLE = {
    ID.type: [pa.types.is_signed_integer],
    NUMBER.type: [pa.types.is_integer, pa.types.is_floating],
    TIME.type: [pa.types.is_timestamp, pa.types.is_date],
    BOOLEAN.type: [pa.types.is_boolean],
}


def is_table(path: str) -> bool:
    return bool(EXTENSION.search(path))


def table_files(path: str) -> dict[str, int]:
    """The files, with their sizes, of a table given as a file, a folder of shards or a pattern."""
    files = visible_files(path)
    if not (tables := {file: size for file, size in files.items() if is_table(file)}):
        found = "holds no" if files else "does not exist, or holds no"
        raise DataError(f"{path} {found} .csv, .csv.gz or .parquet table. From a spreadsheet, save as CSV UTF-8.")
    return tables


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns the errors of a damaged file into messages that name it."""
    try:
        yield
    except EOFError:
        raise DataError(f"{path} is cut short: its gzip stream ends early. Download or copy it again.") from None
    except (igzip.BadGzipFile, IsalError):  # type: ignore[misc]
        raise DataError(f"{path} is damaged, cut short or not gzip. Download or copy it again.") from None
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path} cannot be read: {error}") from None


@dataclass(frozen=True)
class Joined:
    """Many small files as one table."""

    content: bytes
    origin: Callable[[int], tuple[str, int]]  # the file and row that a row came from


@dataclass
class TableReader:
    """Reads files that have the given columns, and keeps count over all of them.

    >>> reader = TableReader({"subject_id": ID, "time": TIME.or_empty, "text": VERBATIM.optional})
    >>> for batch in reader.batches("notes.csv.gz"): ...
    """

    columns: Columns
    date_order: str | None = None
    max_unreadable_percent: float = MAX_UNREADABLE_PERCENT  # of one file's rows
    on_bytes: Callable[[int], None] = lambda count: None  # told of each further stretch of a file
    rows_read: int = 0  # the unreadable among them, but not the blank
    rows_unreadable: int = 0
    unreadable: list[UnreadableRow] = field(default_factory=list)
    zones: dict[str, str] = field(default_factory=dict)  # a file for each kind in Spellings.zones

    def check_header(self, path: str) -> None:
        with self._opened(path):
            pass

    def batches(self, path: str) -> Iterator[pa.RecordBatch]:
        """The readable rows, in order, with exactly the columns and types asked for."""
        return self.map(path, lambda batch: batch)

    def map(
        self, path: str, function: Callable[[pa.RecordBatch], Result], joined: Joined | None = None
    ) -> Iterator[Result]:
        """Like map(function, self.batches(path)), with `function` run in the threads that parse."""
        spellings = Spellings(path, self.date_order)
        origin: Callable[[int], tuple[str, int]] = joined.origin if joined else lambda row: (path, row)
        read = bad = 0
        listed: list[UnreadableRow] = []

        def work(spellings: Spellings, cells: Parser) -> tuple[Result, int, int, list[tuple[int, str]], int]:
            found, skipped = cells(spellings)
            batch, faults = self._typed(found, skipped, spellings)
            length = len(next(iter(found.values()))) + len(skipped)
            return function(batch), len(batch), len(faults), sorted(faults.items())[:LISTED_PER_FILE], length

        with self._opened(path, joined) as (row, pieces):
            # The first piece teaches the others the file's spellings, so they wait for it and do not race.
            first = (work(spellings, piece) for piece in islice(pieces, 1))
            others = ordered_map(lambda piece: work(replace(spellings), piece), pieces)
            for result, good, faulty, faults, length in chain(first, others):
                read, bad = read + good + faulty, bad + faulty
                listed += [
                    UnreadableRow(*origin(row + at), cause) for at, cause in faults[: LISTED_PER_FILE - len(listed)]
                ]
                row += length
                if bad > 10_000 and 100 * bad > max(50, self.max_unreadable_percent) * read:
                    break  # No use reading on.
                yield result
        if 100 * bad > self.max_unreadable_percent * read:
            raise DataError(
                f"{path}: {bad:,} of {read:,} rows cannot be read, over the limit of {self.max_unreadable_percent:g}%. "
                "Correct them, or raise --max-unreadable to leave them out."
                + "".join(f"\n  {PurePath(fault.file).name}, row {fault.row}: {fault.cause}" for fault in listed[:5])
            )
        self.rows_read += read
        self.rows_unreadable += bad
        self.unreadable += listed
        self.zones |= dict.fromkeys(spellings.zones, path)

    @contextmanager
    def _opened(self, path: str, joined: Joined | None = None) -> Iterator[tuple[int, Pieces]]:
        """The number of the first data row, and a function to parse each piece of the file."""
        with reading(path), io.BytesIO(joined.content) if joined else open_file(path) as file:
            if path.lower().endswith(".parquet"):
                parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                names = parquet.schema_arrow.names
                stored = {name: names[at] for name, at in locate(path, names, self.columns).items()}
                yield 1, self._parquet_pieces(parquet, stored, file)
            else:
                text = igzip.open(file) if path.lower().endswith(".gz") else file
                head = text.read(delimited.HEAD_BYTES)
                header = delimited.find_header(path, head, self.columns)
                yield header.row + 1, self._text_pieces(path, file, text, header, head[header.end :])

    def _text_pieces(self, path: str, file: BinaryIO, text: BinaryIO, header: delimited.Header, rest: bytes) -> Pieces:
        def parse(block: bytes | memoryview, spellings: Spellings) -> Cells:
            return delimited.parse(path, block, header, self.columns, typed=spellings.decimal_mark != ",")

        position = 0
        for block in delimited.blocks(path, text, header, rest):
            self.on_bytes(file.tell() - position)
            position = file.tell()
            yield partial(parse, block)

    def _parquet_pieces(self, parquet: pq.ParquetFile, stored: dict[str, str], file: BinaryIO) -> Pieces:
        size = file.seek(0, 2)
        for batch in parquet.iter_batches(_PARQUET_ROWS, columns=list(stored.values()), use_threads=False):
            self.on_bytes(size * len(batch) // parquet.metadata.num_rows)
            found = {name: batch[column] for name, column in stored.items()}
            yield partial(lambda found, _: (found, {}), found)

    def _typed(
        self, found: dict[str, pa.Array], skipped: dict[int, str | None], spellings: Spellings
    ) -> tuple[pa.RecordBatch, dict[int, str]]:
        """The readable rows, and the cause for each unreadable one by its position in the piece."""
        length = len(next(iter(found.values())))
        arrays, checks = {}, []
        for name, column in self.columns.items():
            if name not in found:
                arrays[name] = pa.nulls(length, column.type)
                continue
            arrays[name], misspelled = _convert(name, found[name], column, spellings)
            if misspelled is not None and misspelled.true_count:
                checks.append((misspelled, f"{name} is not {column.expected}", False))
            if arrays[name].null_count and not column.may_be_empty:
                checks.append((arrays[name].is_null(), f"{name} is empty", True))
        batch = pa.record_batch(arrays)
        faults = {at: cause for at, cause in skipped.items() if cause}
        if not checks:
            return batch, faults
        positions = np.delete(np.arange(length + len(skipped)), list(skipped))
        filled = np.any([array.is_valid().to_numpy(zero_copy_only=False) for array in arrays.values()], axis=0)
        keep = filled.copy()
        for failed, cause, spares_blank_rows in checks:
            mask = failed.to_numpy(zero_copy_only=False) & (filled if spares_blank_rows else True)
            faults = dict.fromkeys(positions[mask].tolist(), cause) | faults
            keep &= ~mask
        return batch.filter(pa.array(keep)), faults


def _convert(name: str, cells: pa.Array, column: Column, spellings: Spellings) -> tuple[pa.Array, pa.Array | None]:
    """The cells in the column's type, and which of them do not fit it."""
    if column.type == TEXT.type:
        return clean_text(cells if cells.type == TEXT.type else cells.cast(pa.string())), None
    if column.type == VERBATIM.type:
        cells = cells.cast(pa.string())
        return pc.if_else(pc.equal(cells, ""), pa.scalar(None, pa.string()), cells), None
    misspelled = None
    if any(is_kind(cells.type) for is_kind in _CASTABLE[column.type]):
        values = cells.cast(column.type, safe=False)
        if column.type == TIME.type and cells.null_count < len(cells):
            spellings.zones |= zone_kinds(cells.type)
    else:
        values, misspelled = spellings.convert(name, cells.cast(pa.string()), column.type)
    if column.type == NUMBER.type:
        infinite = pc.is_inf(values).fill_null(False)
        misspelled = infinite if misspelled is None else pc.or_(misspelled, infinite)
    return values, misspelled
