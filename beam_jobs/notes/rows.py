"""The fields of a note in a table or in JSON Lines, and the note that a row of them makes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from beam_jobs.notes.skipped import Skipped, checked_note
from clinical_text.documents import Note
from hetev_core.errors import DataError
from hetev_core.tables import IDENTIFIER, TEXT, TIME, VERBATIM, Reading
from hetev_core.tables.times import TimeHabits, read_times

TEXT_NAMES = ("text", "note_text", "transcription", "note", "report")
COLUMNS = {
    "text": VERBATIM.optional.or_named(*TEXT_NAMES[1:]),
    "doc_id": IDENTIFIER.optional.or_named("note_id", "row_id", "id"),
    "subject_id": IDENTIFIER.optional.or_named("patient_id", "person_id"),
    "hadm_id": IDENTIFIER.optional.or_named("admission_id", "encounter_id"),
    "time": TEXT.optional.or_named("charttime"),  # read as text, since a note is worth having whatever its date
    "date": TEXT.optional.or_named("chartdate"),
    "category": TEXT.optional,
    "description": TEXT.optional,
    "note_type": TEXT.optional,
    "iserror": IDENTIFIER.optional,
}
NO_TEXT = f"The notes go in a field named {', '.join(TEXT_NAMES)}, or in the one that --column text=NAME names."

Row = Mapping[str, Any]
"""The text of each of COLUMNS, or None."""


class RowReader:
    """Makes the notes of one file. A note with no id is named by the file and its number in it."""

    def __init__(self, path: str, reading: Reading, summaries_only: bool = False) -> None:
        self.path, self.summaries_only = path, summaries_only
        self.stem = PurePath(path).name.partition(".")[0].strip("<>")
        self._time_habits = TimeHabits(reading.date_order)

    def notes(self, rows: Sequence[Row], numbers: Sequence[int]) -> Iterator[Note | Skipped]:
        with_clock, dates = (self._times([row[role] for row in rows]) for role in ("time", "date"))
        times = [time or date for time, date in zip(with_clock, dates, strict=True)]
        for row, number, time in zip(rows, numbers, times, strict=True):
            doc_id = row["doc_id"] or f"{self.stem}-{number}"
            if self.summaries_only and (row["category"] or "").lower() != "discharge summary":
                yield Skipped(doc_id, "not a discharge summary", fault=False)
            elif row["iserror"] == "1":
                yield Skipped(doc_id, "marked as an error", fault=False)
            else:
                kinds = {(row[name] or "").lower() for name in ("description", "note_type")}
                addendum = not kinds.isdisjoint(("addendum", "ad"))
                yield checked_note(Note(doc_id, row["text"] or "", row["subject_id"], row["hadm_id"], addendum, time))

    def _times(self, texts: list[str | None]) -> Sequence[datetime | None]:
        """Times are spelt as in any table. An unclear one is unknown."""
        with suppress(DataError, OverflowError, ValueError):
            cells = pa.array(texts, pa.string())
            return read_times(self.path, "time", cells, TIME, self._time_habits).utc.to_pylist()
        return [None] * len(texts)
