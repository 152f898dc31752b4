"""Tables with a note in each row, MIMIC's among them."""

from collections.abc import Callable, Iterator
from pathlib import PurePath

import pyarrow as pa
from msgspec import structs

from beam_jobs.notes.rows import COLUMNS, NO_TEXT, OWN, RowReader, own_columns
from beam_jobs.notes.skipped import Skipped
from beam_jobs.notes.split_notes import NoteLine
from beam_jobs.tables import TableReader
from clinical_text.documents import Note
from hetev_core.errors import DataError
from hetev_core.tables import VERBATIM, Column, Reading, is_in_memory, plain_name
from hetev_core.tables.columns import find_columns

_NOTEEVENTS = {"rowid", "hadmid", "category", "description"}
_EICU_NOTE = {"patientunitstayid", "notepath"}


def table_header(path: str, reading: Reading) -> list[str]:
    return TableReader(COLUMNS, reading).header(path)


def why_no_notes(header: list[str], reading: Reading) -> str | None:
    """What keeps a table with this header from being one of notes, if anything does."""
    if _EICU_NOTE.issubset(map(plain_name, header)):
        return "is eICU's table of picks from forms, which holds no written notes"
    if "text" not in find_columns(header, COLUMNS, reading):
        return "has no column of notes"
    return None


def _carried_columns(path: str, header: list[str], reading: Reading) -> dict[str, Column]:
    """The user's other columns, each under a role that no other has. Lists and bytes are left behind."""
    names = own_columns(header, reading)
    if is_in_memory(path) or path.lower().endswith(".parquet"):
        types = {name: cells.type for name, cells in TableReader(COLUMNS, reading).first_rows(path)}
        names = [name for name in names if not (pa.types.is_nested(types[name]) or "binary" in str(types[name]))]
    return {f"{OWN}:{number}": VERBATIM.optional.or_named(name) for number, name in enumerate(names)}


def table_notes(
    path: str, reading: Reading, all_categories: bool, on_bytes: Callable[[int], None]
) -> Iterator[Note | NoteLine | Skipped]:
    header = table_header(path, reading)
    if cause := why_no_notes(header, reading):
        raise DataError(f"{path} {cause}. {NO_TEXT}")
    is_noteevents = _NOTEEVENTS.issubset(map(plain_name, header))
    row_reader = RowReader(path, reading, summaries_only=is_noteevents and not all_categories)
    own = _carried_columns(path, header, reading)
    # A column that --column gives a role is read under a second one only if that names it too.
    named = {plain_name(name) for _, name in reading.columns}
    again = tuple(
        (role, column.other_names[0]) for role, column in own.items() if plain_name(column.other_names[0]) in named
    )
    lenient = structs.replace(reading, max_unreadable=100, columns=reading.columns + again)
    table = TableReader(COLUMNS | own, lenient, on_bytes=on_bytes)
    count = 0
    for batch in table.batches(path):
        rows = [row for row in batch.to_pylist() if any(row.values())]
        for row in rows:
            row[OWN] = [(column.other_names[0].strip(), row[role] or "") for role, column in own.items()]
        yield from row_reader.notes(rows, range(count + 1, count + 1 + len(rows)))
        count += len(rows)
    name = PurePath(path).name
    for fault in table.unreadable:
        yield Skipped(f"{name}, row {fault.row}", fault.cause)
    for _ in range(table.rows_unreadable - len(table.unreadable)):
        yield Skipped(f"{name}, a later row", "cannot be read")
