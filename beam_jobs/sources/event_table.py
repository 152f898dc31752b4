"""A hospital's own table of subject_id, time, code, numeric_value and text_value."""

from dataclasses import dataclass, replace
from typing import Self

from beam_jobs.settings import Settings
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import ID, NUMBER, TEXT, TIME, is_table
from tfrecords_spec.event_table import table_events

COLUMNS = {
    "subject_id": ID,
    "time": TIME.or_empty,
    "code": TEXT,
    "numeric_value": NUMBER.optional,
    "text_value": TEXT.optional,
}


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
        misnomers = ("value", "valuenum", "numeric", "number", "numvalue", "result")
        number = replace(NUMBER.optional, misnomers=misnomers, hint=" (to text_value, if it also holds words)")
        return [Table("events", self.files, COLUMNS | {"numeric_value": number}, convert)]


def convert(rows: Rows, *, meds: bool = False) -> None:
    events, dropped = table_events(rows.batch, meds=meds)
    rows.events.append(events)
    rows.dropped.update(dropped)
