"""The account of notes and files that were not read."""

from typing import NamedTuple

from clinical_text.documents import Note
from hetev_core.tables import Reading


class Skipped(NamedTuple):
    doc_id: str  # or a file's name
    cause: str
    fault: bool = True  # False where a rule left it out: an error note, another category, a README
    is_file: bool = False  # a whole file that was passed over


def checked_note(note: Note) -> Note | Skipped:
    """The note, if it has any text."""
    if "\0" in note.text[:4]:  # UTF-16 without its mark, or a binary file
        return Skipped(note.doc_id, "not plain text (for UTF-16, pass --encoding utf-16)")
    return note if note.text.removeprefix("\ufeff").strip() else Skipped(note.doc_id, "empty")


def wrong_encoding(doc_id: str, reading: Reading) -> Skipped:
    return Skipped(doc_id, f"not {reading.encoding.upper()} text (name its encoding, as in --encoding windows-1252)")
