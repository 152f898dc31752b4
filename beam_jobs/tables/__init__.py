"""Reading the tables of a source. What a cell means is decided in hetev_core.tables."""

from beam_jobs.tables.stored import TableReader, check_single_copies, named_tables, read_table, sheet_paths, table_files

__all__ = ["TableReader", "check_single_copies", "named_tables", "read_table", "sheet_paths", "table_files"]
