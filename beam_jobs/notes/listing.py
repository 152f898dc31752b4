"""Which files of a source hold its notes. Each of the others gets a cause, so that none is passed over unseen."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from beam_jobs.cloud import CloudError
from beam_jobs.files import is_hidden, list_files
from beam_jobs.notes.documents import SCAN, SUFFIXES, is_document, is_picture
from beam_jobs.notes.json_lines import is_json_lines
from beam_jobs.notes.rows import NO_TEXT
from beam_jobs.notes.skipped import Skipped
from beam_jobs.notes.tables import table_header, why_no_notes
from beam_jobs.tables import check_single_copies
from hetev_core.errors import DataError
from hetev_core.tables import Reading, is_table

_TABLE_NAMED = r"(^|/)({})([-_]?\d+|/[^/]+)?\.(csv(\.gz)?|parquet)$"
_MIMIC_NOTES = re.compile(_TABLE_NAMED.format("noteevents|discharge"), re.I)
_OMOP_NOTES = re.compile(_TABLE_NAMED.format("note"), re.I)
_OMOP_VISITS = re.compile(_TABLE_NAMED.format("visit_occurrence"), re.I)
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|sha256sums)\b", re.I)
_OWN_DRAFT = re.compile(r"(^|/)\.[^/]+\.(incomplete/|lock$)")  # where --out lies within the source
_HETEV_FOLDER_MARKS = ("extract.json", "run.json", ".hetev-lake")


class UnclearNotes(DataError):
    """A source has two sets of notes, which may be copies of each other."""


@dataclass(frozen=True)
class NoteFile:
    path: str
    size: int
    doc_id: str | None = None  # of a file that is one note


@dataclass
class Listing:
    source: str
    files: list[NoteFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def name(self, path: str) -> str:
        """Within the source."""
        if PurePath(path) == PurePath(self.source):
            return PurePath(path).name
        return path.removeprefix(self.source.rstrip("/") + "/").removeprefix(f"{PurePath(self.source)}/")

    def skip(self, path: str, cause: str, *, fault: bool) -> None:
        self.skipped.append(Skipped(self.name(path), cause, fault, is_file=True))


def database_note_files(files: dict[str, int]) -> list[NoteFile]:
    """The table of notes among those of MIMIC or OMOP."""
    pattern = _OMOP_NOTES if is_omop(files) else _MIMIC_NOTES
    return [NoteFile(path, size) for path, size in files.items() if pattern.search(path)]


def is_omop(files: Iterable[str]) -> bool:
    return any(map(_OMOP_VISITS.search, files))


def list_notes(source: str, reading: Reading, files: dict[str, int] | None = None) -> Listing:
    """MIMIC's or OMOP's table of notes, or else the tables and JSON Lines files of notes, or else the documents.

    Args:
        source: A file, a folder or a pattern.
        reading: How its tables are written.
        files: What `list_files` gives for it, where that is at hand.
    """
    listing = Listing(source)
    files = _without_clutter(listing, list_files(source) if files is None else files)
    if not (files or listing.skipped):
        raise DataError(f"{source} does not exist, or holds no files.")
    listing.files = database_note_files(files)
    if listing.files:
        chosen = {file.path for file in listing.files}
        for path in files:
            if path not in chosen:
                may_be_notes = is_document(path) or is_json_lines(path)
                listing.skip(path, "lies beside the database's table of notes, which is read alone", fault=may_be_notes)
    else:
        _choose(listing, files, reading)
    check_single_copies({file.path: file.size for file in listing.files if file.doc_id is None})
    return listing


def _without_clutter(listing: Listing, files: dict[str, int]) -> dict[str, int]:
    marks = (PurePath(path) for path in files if path.endswith(_HETEV_FOLDER_MARKS))
    outputs = tuple(f"{mark.parent}/" for mark in marks if mark.name in _HETEV_FOLDER_MARKS)
    kept = {}
    for path, size in files.items():
        if is_hidden(listing.source, path):
            if not _OWN_DRAFT.search(path):
                listing.skip(path, "is hidden: a name on its path starts with . or _ or ~$", fault=False)
        elif path.startswith(outputs):
            listing.skip(path, "is in a folder that hetev wrote", fault=False)
        elif path.lower().endswith(".gz") and path[:-3] in files:
            listing.skip(path, "is a gzipped copy of the file beside it", fault=False)
        elif _ABOUT_THE_DATA.match(PurePath(path).name):
            listing.skip(path, "is about the data", fault=False)
        else:
            kept[path] = size
    return kept


def _choose(listing: Listing, files: dict[str, int], reading: Reading) -> None:
    documents = {}
    for path, size in files.items():
        if is_document(path):
            documents[path] = size
        elif is_json_lines(path) or (is_table(path) and len(files) == 1):
            listing.files.append(NoteFile(path, size))
        elif is_picture(path):
            listing.skip(path, SCAN, fault=True)
        elif not is_table(path):
            listing.skip(path, f"is of a kind that is not read (save it as {', '.join(SUFFIXES)} or .csv)", fault=True)
        elif cause := _why_not_read(path, reading):
            listing.skip(path, cause, fault=True)
        else:
            listing.files.append(NoteFile(path, size))
    if listing.files and documents:
        table, suffix = PurePath(listing.files[0].path).name, PurePath(next(iter(documents))).suffix
        raise UnclearNotes(
            f"{listing.source} holds both {suffix} files and {table}, so it is unclear which are the notes. "
            f"Name that file, or the pattern '{listing.source.rstrip('/')}/*{suffix}'."
        )
    names = _document_ids(listing, documents)
    listing.files += [NoteFile(path, size, names[path]) for path, size in documents.items()]
    if not listing.files:
        raise DataError(
            f"{listing.source} holds no notes. They are read from {', '.join(SUFFIXES)} files, MIMIC's or OMOP's table "
            f"of notes, or a .csv, .xlsx, .parquet or .jsonl file. {NO_TEXT}"
        )


def _why_not_read(path: str, reading: Reading) -> str | None:
    try:
        return why_no_notes(table_header(path, reading), reading)
    except CloudError:
        raise
    except DataError as error:
        return str(error).removeprefix(path).strip(" .:,")


def _document_ids(listing: Listing, paths: Iterable[str]) -> dict[str, str]:
    """A file's stem. Where stems repeat, its path, and where those do, its suffix as well."""
    ids = {path: PurePath(path).stem for path in paths}
    for longer in (lambda path: listing.name(path).rpartition(".")[0], listing.name):
        uses = Counter(ids.values())
        ids |= {path: longer(path) for path, doc_id in ids.items() if uses[doc_id] > 1}
    return ids
