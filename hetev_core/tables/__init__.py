"""The one place where tables are read: CSV as people and databases save it, Parquet, .xlsx and data frames."""

from hetev_core.tables.columns import (
    BOOLEAN,
    CODE,
    ID,
    IDENTIFIER,
    IGNORE,
    NUMBER,
    RESULT,
    TEXT,
    TIME,
    VERBATIM,
    Column,
    Columns,
    check_named_columns,
)
from hetev_core.tables.formats import EXTENSION, is_table, named_errors
from hetev_core.tables.frames import TableOrPath, is_in_memory, is_path, table_path
from hetev_core.tables.options import MAX_UNREADABLE_PERCENT, ColumnOption, Reading, plain_name
from hetev_core.tables.reader import Joined, TableReader, UnreadableRow, read_table
from hetev_core.tables.times import SHIFTED, UNZONED, UTC, check_zones, end_of_day

__all__ = [
    "BOOLEAN",
    "CODE",
    "EXTENSION",
    "ID",
    "IDENTIFIER",
    "IGNORE",
    "MAX_UNREADABLE_PERCENT",
    "NUMBER",
    "RESULT",
    "SHIFTED",
    "TEXT",
    "TIME",
    "UNZONED",
    "UTC",
    "VERBATIM",
    "Column",
    "ColumnOption",
    "Columns",
    "Joined",
    "Reading",
    "TableOrPath",
    "TableReader",
    "UnreadableRow",
    "check_named_columns",
    "check_zones",
    "end_of_day",
    "is_in_memory",
    "is_path",
    "is_table",
    "named_errors",
    "plain_name",
    "read_table",
    "table_path",
]
