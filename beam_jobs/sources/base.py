"""What every source provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pyarrow as pa

from beam_jobs.facts import Facts
from beam_jobs.settings import Settings
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import Columns, TableReader
from beam_jobs.tally import UNREADABLE, Tally
from beam_jobs.tasks import TASKS
from hetev_core import progress

Files = Mapping[str, int]
"""Paths with their sizes."""

_PART_BYTES = 256 << 20


@dataclass(frozen=True)
class Table:
    name: str
    files: Files
    columns: Columns
    convert: Callable[[Rows], None]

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

    def reader(self, settings: Settings) -> TableReader:
        return TableReader(self.columns, settings.date_order, settings.max_unreadable_percent)

    def check(self, settings: Settings) -> None:
        """A missing column should not wait for the large tables to be read."""
        self.reader(settings).check_header(next(iter(self.files)))

    def converted(self, reader: TableReader) -> Iterator[Rows]:
        for path in self.files:
            yield from reader.map(path, self.rows)

    def rows(self, batch: pa.RecordBatch) -> Rows:
        rows = Rows(batch)
        self.convert(rows)
        return rows


@dataclass(frozen=True)
class Part:
    """One worker's share of a table."""

    table: Table
    table_bytes: int

    def read(self, settings: Settings, tally: Tally) -> Iterator[Rows]:
        name, reader = self.table.name, self.table.reader(settings)
        reader.on_bytes = lambda count: progress.advance(f"Reading {name}", count / self.table_bytes)
        for rows in self.table.converted(reader):
            tally.dropped.update({(name, rule): count for rule, count in rows.dropped.items()})
            yield rows
        tally.read[name] += reader.rows_read
        tally.dropped[name, UNREADABLE] += reader.rows_unreadable
        tally.unreadable += reader.unreadable
        tally.zones |= reader.zones


class Source(ABC):
    """A layout of raw records. An instance holds paths and small look-ups only, as it is sent to workers."""

    layout: str
    fact_kinds: ClassVar[tuple[str, ...]] = ()  # those that it records in full
    adult_age: ClassVar[float] = 18

    @property
    def tasks(self) -> list[str]:
        """Those that need no label file."""
        return [name for name, task in TASKS.items() if task.needs in self.fact_kinds]

    @classmethod
    @abstractmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        """None for another layout. A DataError for this layout with something missing."""

    @abstractmethod
    def tables(self) -> list[Table]: ...

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        """For each code, the kind of record that it comes from and its name in words."""
        return [(code.partition("//")[0] if "//" in code else "events", code) for code in codes]

    def split_files(self) -> Files:
        """The source's own assignment of patients to splits, if it has one."""
        return {}

    def complete(self, facts: Facts) -> None:  # noqa: B027
        """Joins those of one patient's facts that came from different rows."""
