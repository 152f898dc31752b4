"""The notes in one file: plain text, a table (MIMIC's among them) or JSON Lines."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

from beam_jobs.files import open_file
from beam_jobs.tables import TIME, VERBATIM, TableReader, delimited
from beam_jobs.tables.columns import locate, plain_name
from beam_jobs.tables.reader import reading
from beam_jobs.tables.spellings import Spellings
from clinical_text.documents import Note
from hetev_core.batching import by_size
from hetev_core.errors import DataError

TEXT_FILE = re.compile(r"\.txt$", re.I)
TABLE = re.compile(r"\.((csv|tsv)(\.gz)?|parquet)$", re.I)
JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.gz)?$", re.I)
MAX_NOTE_BYTES = delimited.MAX_ROW_BYTES
_BLOCK_CHARACTERS = 2 << 20

# A field's names, by preference.
_TEXT = ("text", "note_text", "transcription", "note", "report")
_DOC_ID = ("doc_id", "note_id", "row_id", "id")
_SUBJECT = ("subject_id", "patient_id", "person_id")
_ADMISSION = ("hadm_id", "admission_id", "encounter_id")
_MIMIC = ("category", "description", "iserror", "note_type", "charttime", "chartdate")
_COLUMNS = dict.fromkeys([*_TEXT, *_DOC_ID, *_SUBJECT, *_ADMISSION, *_MIMIC, "code"], VERBATIM.optional)
_NAMES = {plain_name(name): name for name in _COLUMNS}
_NO_TEXT = f"The notes go in a field named {', '.join(_TEXT[:-1])} or {_TEXT[-1]}."


class Skipped(NamedTuple):
    doc_id: str
    cause: str
    fault: bool = True  # False where a rule left it out: an error note, another category, another diagnosis


Undated = tuple[Note | Skipped, str | None]
"""With its time as the file spells it."""


def text_file(path: str, doc_id: str) -> Note | Skipped:
    try:
        with open_file(path) as file:
            content = file.read(MAX_NOTE_BYTES + 1)
        if len(content) > MAX_NOTE_BYTES:
            return Skipped(doc_id, f"over {MAX_NOTE_BYTES >> 20} MB")
        return checked_note(Note(doc_id, content.decode()))
    except UnicodeDecodeError:
        return Skipped(doc_id, "not UTF-8 text")
    except OSError:
        return Skipped(doc_id, "cannot be opened")


def table_fields(path: str) -> set[str]:
    """Those of the known fields that a table has."""
    with reading(path), open_file(path) as file:
        if path.lower().endswith(".parquet"):
            return set(locate(path, pq.ParquetFile(file).schema_arrow.names, _COLUMNS))
        return set(delimited.find_header(path, _unzipped(path, file).read(delimited.HEAD_BYTES), _COLUMNS).positions)


def has_text(fields: set[str]) -> bool:
    return not fields.isdisjoint(_TEXT)


def may_hold_notes(path: str) -> bool:
    with suppress(DataError):
        return bool(
            TEXT_FILE.search(path) or JSON_LINES.search(path) or (TABLE.search(path) and has_text(table_fields(path)))
        )
    return False


def table_notes(path: str, all_categories: bool, on_bytes: Callable[[int], None]) -> Iterator[Undated]:
    fields = table_fields(path)
    if not has_text(fields):
        raise DataError(f"{path} has no column of notes. {_NO_TEXT}")
    summaries_only = fields >= {"row_id", "hadm_id", "category", "description"} and not all_categories  # NOTEEVENTS
    reader = TableReader({name: _COLUMNS[name] for name in fields}, max_unreadable_percent=100, on_bytes=on_bytes)
    rows = (row for batch in reader.batches(path) for row in batch.to_pylist() if any(row.values()))
    for number, row in enumerate(rows, 1):
        note = _from_fields(row, f"{_stem(path)}-{number}")
        if summaries_only and (row["category"] or "").strip().lower() != "discharge summary":
            yield Skipped(note.doc_id, "not a discharge summary", fault=False), None
        elif _identifier(row, ("iserror",)) == "1":
            yield Skipped(note.doc_id, "marked as an error", fault=False), None
        else:
            yield checked_note(note), _time(row)
    for fault in reader.unreadable:
        yield Skipped(f"{PurePath(path).name}, row {fault.row}", fault.cause), None
    for _ in range(reader.rows_unreadable - len(reader.unreadable)):
        yield Skipped(f"{PurePath(path).name}, a later row", "cannot be read"), None


def json_notes(path: str, on_bytes: Callable[[int], None]) -> Iterator[Undated]:
    with reading(path), open_file(path) as stored:
        position, lines = 0, iter(partial(_unzipped(path, stored).readline, MAX_NOTE_BYTES + 1), b"")
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_NOTE_BYTES:
                raise DataError(f"{path}, line {number}, is over {MAX_NOTE_BYTES >> 20} MB. Put one note on each line.")
            on_bytes(stored.tell() - position)
            position = stored.tell()
            if not line.strip():
                continue
            place = f"{_stem(path)}-{number}"
            try:
                record = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=dict)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                yield Skipped(place, "its line is not one JSON object in UTF-8"), None
                continue
            row = {_NAMES.get(plain_name(key), ""): value for key, value in record.items()}
            note = _from_fields(row, place)
            yield (
                checked_note(note) if has_text(set(row)) else Skipped(note.doc_id, "has no field named text"),
                _time(row),
            )


def dated(path: str, stream: Iterator[Undated], date_order: str | None) -> Iterator[Note | Skipped]:
    """Times are read as in any table. A note is worth having whatever its date, so an unclear one is unknown."""
    spellings = Spellings(path, date_order)
    for block in by_size(stream, lambda entry: len(getattr(entry[0], "text", "")) + 200, _BLOCK_CHARACTERS):
        found, texts = zip(*block, strict=True)
        times = [None] * len(found)
        with suppress(DataError, OverflowError, ValueError):
            times = spellings.convert("charttime", pa.array(texts, pa.string()), TIME.type)[0].to_pylist()
        for note, time in zip(found, times, strict=True):
            yield note._replace(time=time) if isinstance(note, Note) else note


def _from_fields(row: Mapping[str, Any], place: str) -> Note:
    text = next((row[name] for name in _TEXT if name in row), None)
    kinds = {(_identifier(row, (name,)) or "").lower() for name in ("description", "note_type")}
    return Note(
        _identifier(row, _DOC_ID) or place,
        text if isinstance(text, str) else "",
        _identifier(row, _SUBJECT),
        _identifier(row, _ADMISSION),
        addendum=not kinds.isdisjoint(("addendum", "ad")),
    )


def _time(row: Mapping[str, Any]) -> str | None:
    return _identifier(row, ("charttime",)) or _identifier(row, ("chartdate",))


def _identifier(row: Mapping[str, Any], names: tuple[str, ...]) -> str | None:
    value = next((row[name] for name in names if name in row), None)
    text = "" if value is None else str(value).strip()
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text or None  # pandas writes 12 as 12.0


def checked_note(note: Note) -> Note | Skipped:
    if "\0" in note.text[:4]:  # UTF-16 without its mark, or a binary file
        return Skipped(note.doc_id, "not UTF-8 text")
    return note if note.text.removeprefix("\ufeff").strip() else Skipped(note.doc_id, "empty")


def _stem(path: str) -> str:
    return PurePath(path).name.partition(".")[0]


def _unzipped(path: str, file: BinaryIO) -> BinaryIO:
    return igzip.open(file) if path.lower().endswith(".gz") else file
