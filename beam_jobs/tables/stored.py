"""Tables as pipelines meet them: in shards, at URLs, and large enough for threads."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa

from beam_jobs.engine.threads import ordered_map
from beam_jobs.files import open_file, visible_files
from hetev_core import tables
from hetev_core.errors import DataError
from hetev_core.tables import EXTENSION, Columns, Reading, TableOrPath, is_table, named_errors, table_path
from hetev_core.tables.reader import read_whole
from hetev_core.tables.workbooks import sheets_as_csv

Result = TypeVar("Result")

_SHARD_NUMBER = re.compile(r"[-_.]*(part[-_]?)?\d+(-of-\d+)?$")


class TableReader(tables.TableReader):
    """hetev_core's reader, for URLs too, and with the pieces of a file parsed side by side."""

    def open_file(self, path: str) -> BinaryIO:
        return open_file(path)

    def map_pieces(self, function: Callable[[Any], Result], pieces: Iterable[Any]) -> Iterator[Result]:
        return ordered_map(function, pieces)


def table_files(path: str) -> dict[str, int]:
    """The files, with their sizes, of a table given as a file, a folder of shards or a pattern."""
    files = visible_files(path)
    if not (found := {file: size for file, size in files.items() if is_table(file)}):
        lacks = "holds no" if files else "does not exist, or holds no"
        raise DataError(f"{path} {lacks} .csv, .csv.gz, .parquet or .xlsx table.")
    check_single_copies(found)
    return found


def sheet_paths(files: Mapping[str, int]) -> dict[str, int]:
    """With each workbook of several sheets replaced by those, as in `book.xlsx#Labs`."""
    found: dict[str, int] = {}
    for path, size in files.items():
        sheets = []
        if path.lower().endswith(".xlsx"):
            with named_errors(path), open_file(path) as file:
                sheets = list(sheets_as_csv(path, file))
        found |= {f"{path}#{sheet}": size for sheet in sheets} if len(sheets) > 1 else {path: size}
    return found


def named_tables(files: Mapping[str, int], names: Collection[str]) -> dict[str, dict[str, int]]:
    """The files of each table in `names`: NAME.csv, or shards such as NAME-001.csv.gz or NAME/001.parquet."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    places: dict[str, dict[object, str]] = defaultdict(dict)
    for path, size in files.items():
        file = PurePath(path)
        if not (extension := EXTENSION.search(file.name)):
            continue
        stem = file.name[: extension.start()].lower()
        name = _SHARD_NUMBER.sub("", stem)
        if name not in names and re.match(r"\d|part|data|shard", stem):
            name = file.parent.name.lower()
        if name in names:
            found[name][path] = size
            places[name][file.parent, stem == name, extension[0].lower() == ".parquet"] = path
    for name, copies in places.items():
        if len(copies) > 1:
            raise DataError(f"The table {name} is there twice: {' and '.join(list(copies.values())[:2])}. Keep one.")
    return dict(found)


def check_single_copies(files: Mapping[str, int]) -> None:
    """Refuses a table that is there in two formats, such as events.csv and events.parquet."""
    by_stem: dict[str, str] = {}
    for file in files:
        first = by_stem.setdefault(EXTENSION.sub(r"\4", file), file)
        if first != file:
            raise DataError(f"{first} and {file} look like one table twice, which would double its rows. Name one.")


def read_table(given: TableOrPath, columns: Columns, reading: Reading | None = None, what: str = "table") -> pa.Table:
    """Like hetev_core's read_table, and the path may also be a URL, a folder of shards or a pattern."""
    with table_path(given, what) as path:
        return read_whole(TableReader(columns, reading or Reading()), table_files(path))
