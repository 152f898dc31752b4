"""Reading the notes of any source in a stream."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePath

from beam_jobs.files import list_files, open_lake, visible_files
from beam_jobs.notes.documents import is_document, read_document
from beam_jobs.notes.json_lines import is_json_lines, json_header, json_notes
from beam_jobs.notes.listing import NoteFile, list_notes
from beam_jobs.notes.rows import COLUMNS
from beam_jobs.notes.skipped import Skipped
from beam_jobs.notes.split_notes import NoteLine, joined
from beam_jobs.notes.tables import table_header, table_notes
from clinical_text.documents import Note
from hetev_core.errors import DataError
from hetev_core.tables import Reading, TableOrPath, check_named_columns, is_table, table_path
from hetev_core.tables.columns import find_columns
from tfrecords_spec.manifest import MANIFEST
from tfrecords_spec.notes import stored_notes


@dataclass(frozen=True)
class Selection:
    """Which notes are wanted, and how their files are written."""

    all_categories: bool = False  # of NOTEEVENTS; by default, its discharge summaries
    admissions: frozenset[str] | None = None
    reading: Reading = field(default_factory=Reading)


def read_notes(
    source: TableOrPath,
    on_skip: Callable[[Skipped], object] = lambda skipped: None,
    selection: Selection | None = None,
) -> Iterator[Note]:
    """Yields the notes of a source, each with a doc_id of its own.

    Args:
        source: A lake, a MIMIC folder, a folder of documents, a table or JSON Lines file, or a data frame.
        on_skip: Is told of each note or file that is not read. The rest go on.
        selection: Which notes to keep, and how the files are written.
    """
    selection = selection or Selection()
    with table_path(source, "notes") as path:
        files = list_files(path)
        if is_lake(path, files):
            stream: Iterable[Note | Skipped] = _named_apart(Note(**fields) for fields in stored_notes(open_lake(path)))
        else:
            listing = list_notes(path, selection.reading, files)
            stream = chain(listing.skipped, read_files(listing.files, selection))
        for found in stream:
            if isinstance(found, Note):
                yield found
            else:
                on_skip(found)


def is_lake(source: str, files: Iterable[str]) -> bool:
    return any(PurePath(file) == PurePath(source, MANIFEST) for file in files if file.endswith(MANIFEST))


def check_columns(reading: Reading, sources: Iterable[str], other_roles: Iterable[str] = ()) -> None:
    """Refuses a --column that would do nothing to the tables and JSON Lines files of these sources."""
    if not reading.columns:
        return
    headers = []
    for path in chain.from_iterable(map(visible_files, sources)):
        if is_json_lines(path):
            headers.append(json_header(path, reading))
        elif is_table(path) and not is_document(path):
            with suppress(DataError):  # The reader will say what is wrong with it.
                headers.append(table_header(path, reading))
    check_named_columns(reading, [*COLUMNS, *other_roles], headers)


def may_split_notes(file: NoteFile, reading: Reading) -> bool:
    """Whether it has a column of line numbers, so that a note may go on in another file."""
    if file.doc_id is not None:
        return False
    header = json_header(file.path, reading) if is_json_lines(file.path) else table_header(file.path, reading)
    return "line" in find_columns(header, COLUMNS, reading)


def read_files(
    files: Sequence[NoteFile], selection: Selection, on_bytes: Callable[[int], None] = lambda count: None
) -> Iterator[Note | Skipped]:
    def stream(on_bytes: Callable[[int], None] = lambda count: None) -> Iterator[Note | NoteLine | Skipped]:
        for file in files:
            yield from _read_file(file, selection, on_bytes)

    for found in _named_apart(joined(stream(on_bytes), read_again=stream)):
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


def _read_file(
    file: NoteFile, selection: Selection, on_bytes: Callable[[int], None]
) -> Iterable[Note | NoteLine | Skipped]:
    if file.doc_id is not None:
        on_bytes(file.size)
        return [read_document(file.path, file.doc_id, selection.reading)]
    if is_json_lines(file.path):
        return json_notes(file.path, selection.reading, on_bytes)
    return table_notes(file.path, selection.reading, selection.all_categories, on_bytes)
