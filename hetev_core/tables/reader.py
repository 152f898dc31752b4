"""Reading a table in typed batches, in bounded memory, with an account of the rows that could not be read."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any, BinaryIO, NamedTuple, TypeVar

import pyarrow as pa
from msgspec import Struct, structs

from hetev_core.errors import DataError
from hetev_core.tables import formats, workbooks
from hetev_core.tables.cells import Cells, Habits, schema_of, typed
from hetev_core.tables.columns import Columns, locate
from hetev_core.tables.frames import TableOrPath, table_path
from hetev_core.tables.options import Reading
from hetev_core.tables.quotes import StrayQuote
from hetev_core.tables.times import TimeHabits, check_zones

Result = TypeVar("Result")

LISTED_PER_FILE = 100


class UnreadableRow(Struct, frozen=True, order=True):
    file: str
    row: int  # as a spreadsheet counts them
    cause: str


@dataclass(frozen=True)
class Joined:
    """Many small files as one table, in UTF-8."""

    content: bytes
    origin: Callable[[int], tuple[str, int]]  # the file and row that a row came from


class _Outcome(NamedTuple):
    """Of one piece of a file."""

    result: Any
    rows: int  # the blank and the unreadable among them
    readable: int
    faults: dict[int, str]
    habits: Habits


@dataclass
class TableReader:
    """Reads local files and tables in memory that have the given columns, and keeps count over all of them.

    >>> reader = TableReader({"subject_id": IDENTIFIER, "time": TIME.or_empty, "text": VERBATIM.optional})
    >>> for batch in reader.batches("notes.csv.gz"): ...
    """

    columns: Columns
    reading: Reading = field(default_factory=Reading)
    on_bytes: Callable[[int], None] = lambda count: None  # told of each further stretch of a file
    rows_read: int = 0  # the unreadable among them, but not the blank
    rows_unreadable: int = 0
    unreadable: list[UnreadableRow] = field(default_factory=list)
    zones: dict[str, str] = field(default_factory=dict)  # for check_zones

    def header(self, path: str) -> list[str]:
        """The names of all the table's columns, as it spells them."""
        with self._opened(path) as table:
            return table.header

    def check_header(self, path: str) -> dict[str, str]:
        """The table's own name for each wanted column that it has. A missing column is an error."""
        header = self.header(path)
        return {name: header[position] for name, position in locate(path, header, self.columns, self.reading).items()}

    def first_rows(self, path: str) -> list[tuple[str, pa.Array]]:
        """Every column's name and first cells, untyped, for a table whose columns are not known in advance."""
        with self._opened(path) as table:
            positions = {str(position): position for position in range(len(table.header))}
            for parse, _ in table.pieces(positions, {}):
                try:
                    return list(zip(table.header, parse().columns.values(), strict=True))
                except StrayQuote as stray:
                    raise _stray_quote_error(path, table.first_row, stray) from None
            return [(name, pa.nulls(0)) for name in table.header]

    def read(self, *paths: str) -> pa.Table:
        """All the readable rows at once."""
        batches = [batch for path in paths for batch in self.batches(path)]
        check_zones(self.zones)
        return pa.Table.from_batches(batches, schema_of(self.columns))

    def batches(self, path: str) -> Iterator[pa.RecordBatch]:
        """The readable rows, in order, with exactly the columns and types asked for.

        Some faults show only at the end of a file, so nothing is final until the last batch has been taken.
        """
        return self.map(path, lambda batch: batch)

    def map(
        self, path: str, function: Callable[[pa.RecordBatch], Result], joined: Joined | None = None
    ) -> Iterator[Result]:
        """Like map(function, self.batches(path)), with `function` run in the threads that parse."""
        habits = Habits(path, TimeHabits(self.reading.date_order))
        origin: Callable[[int], tuple[str, int]] = joined.origin if joined else lambda row: (path, row)
        limit = self.reading.max_unreadable
        read = unreadable = 0
        listed: list[UnreadableRow] = []
        with self._opened(path, joined) as table:
            row = table.first_row
            try:
                for piece in self._outcomes(path, table, function):
                    habits.absorb(piece.habits)
                    read += piece.readable + len(piece.faults)
                    unreadable += len(piece.faults)
                    for position in sorted(piece.faults)[: LISTED_PER_FILE - len(listed)]:
                        listed.append(UnreadableRow(*origin(row + position), piece.faults[position]))
                    row += piece.rows
                    if unreadable > 10_000 and 100 * unreadable > max(50, limit) * read:
                        break  # No use reading on.
                    yield piece.result
            except StrayQuote as stray:
                raise _stray_quote_error(*origin(row), stray) from None
        if 100 * unreadable > limit * read:
            raise _unreadable_error(path, unreadable, read, limit, listed)
        habits.numbers.check(path)
        self.rows_read += read
        self.rows_unreadable += unreadable
        self.unreadable += listed
        self.zones |= dict.fromkeys(habits.times.zones, path)

    def add_counts(self, other: "TableReader") -> None:
        """Takes in the account of a reader that worked beside this one."""
        self.rows_read += other.rows_read
        self.rows_unreadable += other.rows_unreadable
        self.unreadable += other.unreadable
        self.zones |= other.zones

    def open_file(self, path: str) -> BinaryIO:
        """beam_jobs' reader also opens URLs."""
        return Path(path).open("rb")

    def map_pieces(self, function: Callable[[Any], Result], pieces: Iterable[Any]) -> Iterator[Result]:
        """beam_jobs' reader uses threads."""
        return map(function, pieces)

    def _outcomes(
        self, path: str, table: formats.OpenTable, function: Callable[[pa.RecordBatch], Any]
    ) -> Iterator[_Outcome]:
        def work(parse: Callable[[], Cells], habits: Habits) -> _Outcome:
            cells = parse()
            batch, faults = typed(cells, self.columns, habits)
            return _Outcome(function(batch), cells.length + len(cells.skipped), len(batch), faults, habits)

        def told_parsers() -> Iterator[Callable[[], Cells]]:
            for parse, size in table.pieces(locate(path, table.header, self.columns, self.reading), self.columns):
                self.on_bytes(size)
                yield parse

        # The first piece teaches the others the file's habits. They learn nothing from each other, and so do not race.
        parsers = told_parsers()
        taught = Habits(path, TimeHabits(self.reading.date_order))
        taught.times.midnight_looks_like_a_date = workbooks.is_workbook(path)
        first = (work(parse, taught) for parse in islice(parsers, 1))
        return chain(first, self.map_pieces(lambda parse: work(parse, deepcopy(taught)), parsers))

    def _opened(self, path: str, joined: Joined | None = None) -> AbstractContextManager[formats.OpenTable]:
        if joined is None:
            return formats.open_table(path, self.open_file, self.columns, self.reading)
        text = io.BytesIO(joined.content)
        return nullcontext(formats.open_text(path, text, text.tell, self.columns, self.reading))


def read_table(given: TableOrPath, columns: Columns, reading: Reading | None = None, what: str = "table") -> pa.Table:
    """A small table, from one local file or from memory, with exactly `columns`. Any unreadable row is an error."""
    with table_path(given, what) as path:
        return read_whole(TableReader(columns, reading or Reading()), [path])


def read_whole(reader: TableReader, paths: Iterable[str]) -> pa.Table:
    """Every row of the files, or an error that names the first unreadable ones."""
    reader.reading = structs.replace(reader.reading, max_unreadable=100)
    table = reader.read(*paths)
    if reader.unreadable:
        counted = f"{reader.rows_unreadable:,} of {reader.rows_read:,} rows"
        raise DataError(f"{reader.unreadable[0].file}: {counted} cannot be read.{_listing(reader.unreadable)}")
    return table


def _stray_quote_error(path: str, first_row: int, stray: StrayQuote) -> DataError:
    return DataError(
        f"{path}, row {first_row + stray.position}: a cell starts with a quotation mark that {stray.effect}. "
        "Remove the mark, or export the table again with its cells quoted."
    )


def _unreadable_error(path: str, unreadable: int, read: int, limit: float, listed: list[UnreadableRow]) -> DataError:
    return DataError(
        f"{path}: {unreadable:,} of {read:,} rows cannot be read, over the limit of {limit:g}%. "
        f"Correct them, or raise --max-unreadable to leave them out.{_listing(listed)}"
    )


def _listing(faults: list[UnreadableRow]) -> str:
    return "".join(f"\n  {PurePath(fault.file).name}, row {fault.row}: {fault.cause}" for fault in faults[:5])
