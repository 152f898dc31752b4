"""A hospital's own table of subject_id, time, code, numeric_value and text_value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import TableReader, check_single_copies
from hetev_core.tables import is_table
from tfrecords_spec.event_columns import EVENT_COLUMNS, canonical_events, check_event_table
from tfrecords_spec.event_table import table_events
from tfrecords_spec.leaks import DEATH_CODES
from tfrecords_spec.timeline import DAY


@dataclass(frozen=True)
class EventTable(Source):
    files: Files

    layout = "event table"

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        # A folder may hold anything, labels included, so shards must be named by a pattern.
        named = list(files) == [path] or any(character in path for character in "*?")
        return cls(files) if named and all(map(is_table, files)) else None

    def tables(self) -> list[Table]:
        check_single_copies(self.files)
        return [_Events("events", self.files, EVENT_COLUMNS, add_table_events, needs_rows=True)]


class _Events(Table):
    def check(self, reader: TableReader) -> list[str]:
        check_event_table(reader, next(iter(self.files)))
        return super().check(reader)


def add_table_events(rows: Rows, *, meds: bool = False) -> None:
    """For rows of EVENT_COLUMNS or MEDS_COLUMNS. It leaves `rows.batch` as `canonical_events` gives it."""
    rows.batch = canonical_events(rows.batch)
    events, dropped = table_events(
        rows.batch, meds=meds, date_delay_hours=rows.settings.date_delay_hours, keep_codes=rows.settings.keep_codes
    )
    rows.events.append(events)
    rows.dropped.update(dropped)
    if (is_death := rows.text("code").matches(DEATH_CODES)).any():
        # A death at midnight is a date from a registry, even where other deaths have their hour.
        time = rows.integers("time")
        rows.add_deaths(np.where(time % DAY == 0, time + DAY, time), is_death)
