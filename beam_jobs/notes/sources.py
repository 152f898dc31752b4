"""Which files of a source hold its notes, and reading them in a stream."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from beam_jobs.files import open_lake, visible_files
from beam_jobs.notes import formats
from beam_jobs.notes.formats import Skipped
from clinical_text.documents import Note
from hetev_core.errors import DataError
from tfrecords_spec.manifest import MANIFEST
from tfrecords_spec.notes import stored_notes

_MIMIC_NOTES = re.compile(r"(^|/)(noteevents|discharge)([-_]?\d+|/[^/]+)?\.(csv(\.gz)?|parquet)$", re.I)


@dataclass(frozen=True)
class Selection:
    all_categories: bool = False  # of NOTEEVENTS; by default, its discharge summaries
    admissions: frozenset[str] | None = None
    date_order: str | None = None


@dataclass(frozen=True)
class NoteFile:
    path: str
    size: int
    doc_id: str | None = None  # of a text file


def read_notes(
    source: str, on_skip: Callable[[Skipped], object] = lambda skipped: None, selection: Selection | None = None
) -> Iterator[Note]:
    """The notes of a lake, a MIMIC folder, a folder of .txt files, or CSV, Parquet or JSON Lines files.

    Each has its own doc_id. An empty or unreadable note goes to `on_skip`, and the rest go on.
    """
    files = visible_files(source)
    if any(PurePath(file) == PurePath(source, MANIFEST) for file in files):
        stream = _named_apart(Note(*fields) for fields in stored_notes(open_lake(source)))
    else:
        stream = read_files(note_files(source, files), selection or Selection())
    for found in stream:
        if isinstance(found, Note):
            yield found
        else:
            on_skip(found)


def mimic_note_files(files: dict[str, int]) -> list[NoteFile]:
    """Of a table kept both gzipped and not, one copy."""
    return [
        NoteFile(path, size)
        for path, size in files.items()
        if _MIMIC_NOTES.search(path) and not (path.endswith(".gz") and path[:-3] in files)
    ]


def note_files(source: str, files: dict[str, int]) -> list[NoteFile]:
    """MIMIC's table of notes, else the JSON Lines files and tables of notes, else the text files."""
    if not files:
        raise DataError(f"{source} does not exist, or holds no files.")
    if found := mimic_note_files(files):
        return found
    texts = [path for path in files if formats.TEXT_FILE.search(path)]
    found = [
        NoteFile(path, size)
        for path, size in files.items()
        if formats.JSON_LINES.search(path)
        or (formats.TABLE.search(path) and (len(files) == 1 or formats.may_hold_notes(path)))
    ]
    texts = [path for path in texts if not re.match(r"(readme|licen[cs]e|sha256sums)\b", PurePath(path).name, re.I)]
    if found and texts:
        raise DataError(
            f"{source} holds both .txt files and {PurePath(found[0].path).name}, so it is unclear which are the notes. "
            f"Name that file, or the pattern '{source.rstrip('/')}/*.txt'."
        )
    stems = Counter(PurePath(path).stem for path in texts)
    for path in texts:
        stem, below = PurePath(path).stem, path.removeprefix(str(PurePath(source))).lstrip("/")
        found.append(NoteFile(path, files[path], stem if stems[stem] == 1 else below[: -len(".txt")]))
    if not found:
        raise DataError(
            f"{source} holds no notes. They are read from MIMIC's NOTEEVENTS or discharge table, .txt files, "
            "or .csv, .parquet or .jsonl files with a field named text."
        )
    return found


def read_files(
    files: Iterable[NoteFile], selection: Selection, on_bytes: Callable[[int], None] = lambda count: None
) -> Iterator[Note | Skipped]:
    for found in _named_apart(found for file in files for found in _read_file(file, selection, on_bytes)):
        if isinstance(found, Note) and selection.admissions is not None and found.hadm_id not in selection.admissions:
            yield Skipped(found.doc_id, "admission without the chosen diagnoses", fault=False)
        else:
            yield found


def _named_apart(stream: Iterable[Note | Skipped]) -> Iterator[Note | Skipped]:
    """The second note with the id 7 becomes 7#2."""
    seen: Counter[str] = Counter()
    for found in stream:
        if isinstance(found, Note):
            while seen[found.doc_id]:
                seen[found.doc_id] += 1
                found = found._replace(doc_id=f"{found.doc_id}#{seen[found.doc_id]}")
            seen[found.doc_id] = 1
        yield found


def _read_file(file: NoteFile, selection: Selection, on_bytes: Callable[[int], None]) -> Iterable[Note | Skipped]:
    if file.doc_id is not None:
        on_bytes(file.size)
        return [formats.text_file(file.path, file.doc_id)]
    if formats.JSON_LINES.search(file.path):
        stream = formats.json_notes(file.path, on_bytes)
    else:
        stream = formats.table_notes(file.path, selection.all_categories, on_bytes)
    return formats.dated(file.path, stream, selection.date_order)
