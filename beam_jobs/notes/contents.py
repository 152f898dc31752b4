"""Whether a source of `hetev preprocess` holds events, notes or both."""

import re

from beam_jobs.cloud import CloudError
from beam_jobs.files import absolute, open_file, visible_files
from beam_jobs.notes.documents import is_document
from beam_jobs.notes.json_lines import is_json_lines
from beam_jobs.notes.listing import NoteFile, UnclearNotes, database_note_files, is_omop, list_notes
from beam_jobs.notes.rows import COLUMNS
from beam_jobs.notes.sources import Selection, read_files
from beam_jobs.notes.tables import why_no_notes
from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.tables import TableReader
from clinical_text.documents import Note
from hetev_core.errors import DataError
from hetev_core.tables import Reading, is_table
from hetev_core.tables.columns import find_columns
from tfrecords_spec.event_columns import EVENT_COLUMNS

EVENTS, NOTES = "events", "notes"
_PHYSIONET_FILE = re.compile(rb"\W*(Time\W+Parameter\W+Value|RecordID\W+SAPS)", re.I)


def source_contents(source: str, settings: Settings, reading: Reading | None = None) -> tuple[str, ...]:
    """What is neither counts as events, whose reader then says what is wrong."""
    source, reading = absolute(source), reading or Reading()
    files = visible_files(source)
    has_events = is_omop(files) or any(re.search(r"(^|/)(chart|lab)events", path, re.I) for path in files)
    if tables := database_note_files(files):
        if not has_events:
            return (NOTES,)
        return (EVENTS, NOTES) if _has_a_note(tables, reading) else (EVENTS,)
    if has_events or not files:
        return (EVENTS,)
    if not _starts_with_notes(source, files, reading):
        return (EVENTS,)
    is_folder = source not in files and "*" not in source
    if is_folder and any(map(_may_hold_events, files)) and _is_known_layout(source, settings):
        return (EVENTS,)  # such as MEDS, with a log file in it
    return (NOTES,)


def _is_known_layout(source: str, settings: Settings) -> bool:
    try:
        open_source(source, settings)
    except CloudError:
        raise
    except DataError:
        return False
    return True


def _may_hold_events(path: str) -> bool:
    return (is_table(path) and not is_document(path)) or "outcomes-" in path.lower()


def _has_a_note(tables: list[NoteFile], reading: Reading) -> bool:
    """The demos of MIMIC-III and of OMOP have the table with no rows."""
    selection = Selection(all_categories=True, reading=reading)
    return any(isinstance(found, Note) for found in read_files(tables, selection))


def _starts_with_notes(source: str, files: dict[str, int], reading: Reading) -> bool:
    """Judges by content, since PhysioNet's records and some tables of events are .txt files too."""
    try:
        first = list_notes(source, reading, files).files[0].path
    except UnclearNotes:
        return True
    except CloudError:
        raise
    except DataError:
        return False
    if is_json_lines(first):
        return True
    if first.lower().endswith(".txt"):
        with open_file(first) as file:
            if _PHYSIONET_FILE.match(file.read(100)):
                return False
    try:
        header = TableReader({**COLUMNS, **EVENT_COLUMNS}, reading).header(first) if is_table(first) else []
    except CloudError:
        raise
    except DataError:
        return is_document(first)
    roles = find_columns(header, EVENT_COLUMNS, reading)
    if is_document(first):
        return not ("code" in roles and "subject_id" in roles)
    return "code" not in roles and not why_no_notes(header, reading)
