"""The one place where tables are read: CSV as people and databases save it, gzipped or not, and Parquet."""

from beam_jobs.tables.columns import BOOLEAN, ID, NUMBER, TEXT, TIME, VERBATIM, Column, Columns
from beam_jobs.tables.reader import TableReader, is_table, table_files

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
    "is_table",
    "table_files",
]
