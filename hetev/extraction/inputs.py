"""The notes of an extraction: a source, a frame, or plain strings."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from beam_jobs.files import visible_files
from beam_jobs.notes import Selection, Skipped, read_notes
from beam_jobs.notes.formats import checked_note
from clinical_text.documents import Note
from hetev.text.options import location
from hetev_core.errors import DataError


def source_path(notes: Any) -> str | None:
    """Where the notes are, or None if they are in memory."""
    if not (isinstance(notes, str | os.PathLike) or hasattr(type(notes), "manifest") or hasattr(notes, "manifest")):
        return None
    path = location(notes)
    may_be_a_note = isinstance(notes, str) and len(path.split()) > 1
    if may_be_a_note and not (len(path) < 256 and visible_files(path)):
        # It is not quoted, as it may be a note.
        raise DataError("No file or folder has the name given for the notes. In Python, give texts as a list: [text].")
    return path


def notes_of(notes: Any, on_skip: Callable[[Skipped], object], selection: Selection) -> Iterator[Note]:
    if path := source_path(notes):
        yield from read_notes(path, on_skip, selection)
        return
    for name, text in _named_texts(notes):
        found = checked_note(Note(name, text))
        if isinstance(found, Note):
            yield found
        else:
            on_skip(found)


def _named_texts(texts: Any) -> Iterator[tuple[str, str]]:
    """A dict's texts are named by their keys, and any others by their positions, from 0."""
    if hasattr(texts, "to_pylist"):
        texts = texts.to_pylist()
    for name, text in texts.items() if isinstance(texts, Mapping) else enumerate(texts):
        if isinstance(text, os.PathLike) or (isinstance(text, str) and len(text) < 256 and os.path.isfile(text)):  # noqa: PTH113
            raise DataError(f"Item {name} of the notes is a file, not a text. Name its folder, or a pattern.")
        is_missing = text is None or type(text).__name__ in ("float", "NAType")  # as pandas marks it
        if not (isinstance(text, str) or is_missing):
            raise DataError(f"Item {name} of the notes is a {type(text).__name__}. Give texts, a table or a path.")
        yield str(name), "" if is_missing else str(text)
