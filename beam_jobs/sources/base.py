"""What every source provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pyarrow as pa

from beam_jobs.facts import FactRows, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import TableReader
from beam_jobs.tally import Tally
from beam_jobs.tasks import Context, why_unsupported
from hetev_core import progress
from hetev_core.tables import Columns, check_named_columns
from hetev_core.task_files import DEFAULT_TASKS, built_in_task
from tfrecords_spec.concepts import ConceptMap
from tfrecords_spec.histories import ADMISSION, ICU_STAY
from tfrecords_spec.ids import plain_numbers, without_parts
from tfrecords_spec.manifest import Traits
from tfrecords_spec.remarks import UNREADABLE

Files = Mapping[str, int]
"""Paths with their sizes."""

_PART_BYTES = 256 << 20


@dataclass(frozen=True)
class Table:
    """Files that have the same columns, and the function that turns a batch of their rows into events and facts."""

    name: str
    files: Files
    columns: Columns
    convert: Callable[[Rows], None]
    needs_rows: bool = False  # a header alone is an error

    @property
    def roles(self) -> list[str]:
        """What --column may name."""
        return list(self.columns)

    def parts(self) -> Iterator["Part"]:
        """Small files are read together, so that they share their spill files."""
        group: dict[str, int] = {}
        total = sum(self.files.values()) or 1
        size = 0
        for count, (path, file_size) in enumerate(self.files.items(), 1):
            group[path], size = file_size, size + file_size
            if size >= _PART_BYTES or count == len(self.files):
                yield Part(replace(self, files=group), total)
                group, size = {}, 0

    def check(self, reader: TableReader) -> list[str]:
        """Refuses a table that lacks a column, before the large ones are read, and returns its header."""
        first = next(iter(self.files))
        reader.check_header(first)
        return reader.header(first)

    def read(self, reader: TableReader, convert: Callable[[pa.RecordBatch], Rows]) -> Iterator[Rows]:
        """`convert` of each batch."""
        for path in self.files:
            yield from reader.map(path, convert)


def check_tables(tables: Sequence[Table], settings: Settings) -> None:
    """Reads each header, and refuses a --column that fits none."""
    headers = [table.check(TableReader(table.columns, settings.reading)) for table in tables]
    roles = dict.fromkeys(role for table in tables for role in table.roles)
    check_named_columns(settings.reading, roles, headers)


@dataclass(frozen=True)
class Part:
    """One worker's share of a table."""

    table: Table
    table_bytes: int

    def read(self, settings: Settings, tally: Tally) -> Iterator[Rows]:
        name, reader = self.table.name, TableReader(self.table.columns, settings.reading)
        reader.on_bytes = lambda count: progress.advance(f"Reading {name}", count / self.table_bytes)
        for rows in self.table.read(reader, partial(self._converted, settings)):
            tally.dropped.update({(name, rule): count for rule, count in rows.dropped.items()})
            tally.records_end = max(tally.records_end, rows.records_end)
            if rows.events and not tally.text_ids:
                tally.text_ids = plain_numbers(without_parts(rows.subject.values)).null_count > 0
            yield rows
        tally.read[name] += reader.rows_read
        tally.dropped[name, UNREADABLE] += reader.rows_unreadable
        tally.unreadable += reader.unreadable
        tally.zones |= reader.zones
        if self.table.needs_rows:
            tally.needs_rows.add(name)

    def _converted(self, settings: Settings, batch: pa.RecordBatch) -> Rows:
        rows = Rows(batch, settings)
        self.table.convert(rows)
        return rows


class Source(ABC):
    """A layout of raw records. An instance holds paths and small look-ups only, as it is sent to workers."""

    layout: str
    traits: Traits = Traits()
    backdated: str = ""  # a pattern of codes that may be billed ones under their admission's start time

    @classmethod
    @abstractmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        """None for another layout. A DataError for this layout with something missing."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    def default_tasks(self) -> list[str]:
        """The built-in tasks that are made when none is asked for."""
        if not self.traits.stays:
            return []
        return [name for name in DEFAULT_TASKS if not why_unsupported(built_in_task(name), self.traits)]

    def context(self, settings: Settings, tally: Tally) -> Context:
        """For tasks, once all tables have been read."""
        return Context(self.traits, tally.records_end, ConceptMap([self.layout], settings.concepts))

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        """For each code, the kind of record that it comes from and its name in words."""
        return [(code.partition("//")[0] if "//" in code else "events", code) for code in codes]

    def missing_tables(self) -> list[str]:
        """Those that the layout can have, and can do without, and this source lacks."""
        return []

    def understanding(self) -> list[tuple[str, str, str]]:
        """For a layout that is not fixed: each table and column with how it is read. Column "" is the table itself."""
        return []

    def split_files(self) -> Files:
        """The source's own assignment of patients to splits, if it has one."""
        return {}

    def stays(self, facts: Facts) -> tuple[FactRows, FactRows]:
        """A shard's admissions and ICU stays. Override it where one stay is put together from several rows."""
        return facts.of(ADMISSION), facts.of(ICU_STAY)
