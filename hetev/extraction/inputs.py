"""The notes of an extraction: a source, a frame, or plain strings."""

import os
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from beam_jobs.cloud import CloudError
from beam_jobs.files import list_files
from beam_jobs.notes import Skipped
from beam_jobs.notes.skipped import checked_note
from clinical_text.documents import Note
from hetev.text.options import source_path
from hetev_core.errors import DataError
from hetev_core.tables import is_path


def notes_path(notes: Any) -> AbstractContextManager[str | None]:
    """The name under which readers find the notes, or None for plain strings."""
    if isinstance(notes, str) and len(notes.split()) > 1 and not _is_found(notes):
        # It is not quoted, as it may be a note.
        raise DataError("No file or folder has the name given for the notes. In Python, give texts as a list: [text].")
    if isinstance(notes, Mapping):
        is_table = any(isinstance(cells, Sized) and not isinstance(cells, str) for cells in notes.values())
    else:
        is_table = hasattr(notes, "columns")
    if is_table or is_path(notes) or hasattr(notes, "manifest"):
        return source_path(notes, "notes")
    return nullcontext()


def _is_found(path: str) -> bool:
    try:
        return bool(list_files(path))
    except CloudError:
        raise
    except (OSError, ValueError, DataError):  # too long for a name, or no name at all
        return False


def plain_notes(texts: Any, on_skip: Callable[[Skipped], object]) -> Iterator[Note]:
    for name, text in _named_texts(texts):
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
