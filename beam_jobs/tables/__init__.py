"""Reading the tables of a source. What a cell means is decided in hetev_core.tables."""

from beam_jobs.tables.stored import TableReader, check_single_copies, named_tables, read_table, table_files
from hetev_core.tables import BOOLEAN, ID, NUMBER, TIME, VERBATIM, Column, Columns, is_table
from hetev_core.tables import CODE as TEXT

__all__ = [
    "BOOLEAN",
    "ID",
    "NUMBER",
    "TEXT",
    "TIME",
    "VERBATIM",
    "Column",
    "Columns",
    "TableReader",
    "check_single_copies",
    "is_table",
    "named_tables",
    "read_table",
    "table_files",
]
