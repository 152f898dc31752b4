"""Whether a source of `hetev preprocess` holds events, notes or both."""

import re
from contextlib import suppress

from beam_jobs.files import absolute, visible_files
from beam_jobs.notes import formats
from beam_jobs.notes.sources import Selection, mimic_note_files, read_files
from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.sources.event_table import EventTable
from clinical_text.documents import Note
from hetev_core.errors import DataError

EVENTS, NOTES = "events", "notes"


def source_contents(source: str, settings: Settings) -> tuple[str, ...]:
    """What is neither counts as events, whose reader then says what is wrong."""
    source = absolute(source)
    files = visible_files(source)
    mimic_events = any(re.search(r"(^|/)(chart|lab)events", path, re.I) for path in files)
    if tables := mimic_note_files(files):
        if not mimic_events:
            return (NOTES,)
        # The demo of MIMIC-III has the table with no rows.
        has_notes = any(isinstance(found, Note) for found in read_files(tables, Selection(all_categories=True)))
        return (EVENTS, NOTES) if has_notes else (EVENTS,)
    if mimic_events or not files:
        return (EVENTS,)
    try:
        events = open_source(source, settings)
    except DataError:
        if any(re.search(r"(^|/)(outcomes-\w\.txt|set-\w[/.])", path, re.I) for path in files):
            raise  # PhysioNet's records are .txt files too
        return (NOTES,) if any(map(formats.may_hold_notes, files)) else (EVENTS,)
    if isinstance(events, EventTable):
        first = next(iter(files))
        with suppress(DataError):
            fields = formats.table_fields(first)
            if "code" not in fields and (formats.has_text(fields) or formats.TEXT_FILE.search(first)):
                return (NOTES,)
    return (EVENTS,)
