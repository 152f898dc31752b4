"""Files that each hold one note."""

from pathlib import PurePath

from beam_jobs.files import open_file
from beam_jobs.notes.skipped import Skipped, checked_note, wrong_encoding
from clinical_text.documents import Note
from hetev_core.tables import Reading

MAX_NOTE_BYTES = 64 << 20
SUFFIXES = (".txt",)


def is_document(path: str) -> bool:
    return PurePath(path).suffix.lower() in SUFFIXES


def read_document(path: str, doc_id: str, reading: Reading) -> Note | Skipped:
    try:
        with open_file(path) as file:
            content = file.read(MAX_NOTE_BYTES + 1)
    except OSError:
        return Skipped(doc_id, "cannot be opened")
    if len(content) > MAX_NOTE_BYTES:
        return Skipped(doc_id, f"over {MAX_NOTE_BYTES >> 20} MB")
    try:
        return checked_note(Note(doc_id, content.decode(reading.encoding)))
    except UnicodeError:
        return wrong_encoding(doc_id, reading)
