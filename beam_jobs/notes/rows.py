"""The fields of a note in a table or in JSON Lines, and the note that a row of them makes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from beam_jobs.notes.skipped import Skipped, checked_note
from beam_jobs.notes.split_notes import NoteLine
from clinical_text.documents import Note
from hetev_core.errors import DataError
from hetev_core.tables import IDENTIFIER, TEXT, TIME, VERBATIM, Reading, plain_name
from hetev_core.tables.columns import find_columns
from hetev_core.tables.times import TimeHabits, read_times

TEXT_NAMES = ("text", "note_text", "transcription", "note", "report")
COLUMNS = {
    "text": VERBATIM.optional.or_named(*TEXT_NAMES[1:]),
    "doc_id": IDENTIFIER.optional.or_named("note_id", "row_id", "id"),
    "subject_id": IDENTIFIER.optional.or_named("patient_id", "person_id"),
    "hadm_id": IDENTIFIER.optional.or_named("admission_id", "encounter_id", "visit_occurrence_id"),
    "time": TEXT.optional.or_named(
        "charttime", "note_datetime"
    ),  # read as text, since a note is worth having whatever its date
    "date": TEXT.optional.or_named("chartdate", "note_date", "discharge_date", "contact_date"),
    "line": IDENTIFIER.optional.or_named("line_number", "line_num", "line_no"),
    "category": TEXT.optional,
    "description": TEXT.optional.or_named("note_title"),
    "note_type": TEXT.optional,
    "iserror": IDENTIFIER.optional,
}
NO_TEXT = f"The notes go in a field named {', '.join(TEXT_NAMES)}, or in the one that --column text=NAME names."

Row = Mapping[str, Any]
"""The text of each of COLUMNS, or None, and under OWN the user's other cells as (name, text)."""
OWN = "own"
UNREAD_DATE = "unread_date"
"""Among a note's own columns, a date as the source spells it, where it could not be read."""


def own_columns(header: Sequence[str], reading: Reading) -> list[str]:
    """The columns that a note carries along: all but its text, its ids and a plain `date`."""
    found = find_columns(header, COLUMNS, reading)
    used = {found[role][0] for role in ("text", "doc_id", "subject_id", "hadm_id", "line") if role in found}
    names = [name for position, name in enumerate(header) if position not in used and name.strip()]
    uses = Counter(map(plain_name, header))
    return [name for name in names if plain_name(name) != "date" and uses[plain_name(name)] == 1]


class RowReader:
    """Makes the notes of one file. A note with no id is named by the file and its number in it."""

    def __init__(self, path: str, reading: Reading, summaries_only: bool = False) -> None:
        self.path, self.summaries_only = path, summaries_only
        self.stem = PurePath(path).name.partition(".")[0].strip("<>")
        self._time_habits = TimeHabits(reading.date_order)

    def notes(self, rows: Sequence[Row], numbers: Sequence[int]) -> Iterator[Note | NoteLine | Skipped]:
        with_clock, dates = (self._times([row[role] for row in rows]) for role in ("time", "date"))
        times = [time or date for time, date in zip(with_clock, dates, strict=True)]
        for row, number, time in zip(rows, numbers, times, strict=True):
            doc_id = row["doc_id"] or f"{self.stem}-{number}"
            if self.summaries_only and (row["category"] or "").lower() != "discharge summary":
                yield Skipped(doc_id, "not a discharge summary", fault=False)
            elif row["iserror"] == "1":
                yield Skipped(doc_id, "marked as an error", fault=False)
            else:
                yield _note(row, doc_id, time)

    def _times(self, texts: list[str | None]) -> Sequence[datetime | None]:
        """Times are spelt as in any table. An unclear one is unknown."""
        with suppress(DataError, OverflowError, ValueError):
            cells = pa.array(texts, pa.string())
            return read_times(self.path, "time", cells, TIME, self._time_habits).utc.to_pylist()
        return [None] * len(texts)


def _note(row: Row, doc_id: str, time: datetime | None) -> Note | NoteLine | Skipped:
    kinds = {(row[name] or "").lower() for name in ("description", "note_type")}
    addendum = not kinds.isdisjoint(("addendum", "ad"))
    columns = tuple(row[OWN])
    if time is None and (spelt := row["date"] or row["time"]):
        columns += ((UNREAD_DATE, spelt),)
    note = Note(doc_id, row["text"] or "", row["subject_id"], row["hadm_id"], addendum, time, columns)
    if row["doc_id"] and (row["line"] or "").isdecimal():
        return NoteLine(int(row["line"]), note)
    return checked_note(note)
