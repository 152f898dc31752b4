"""JSON Lines with a note on each line."""

import io
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
from isal import igzip

from beam_jobs.files import open_file
from beam_jobs.notes.documents import MAX_NOTE_BYTES
from beam_jobs.notes.rows import COLUMNS, OWN, Row, RowReader, own_columns
from beam_jobs.notes.skipped import Skipped, wrong_encoding
from beam_jobs.notes.split_notes import NoteLine
from clinical_text.documents import Note
from hetev_core.batching import by_size
from hetev_core.errors import DataError
from hetev_core.tables import Reading, named_errors
from hetev_core.tables.columns import find_columns
from hetev_core.tables.text import read_identifiers

_BLOCK_CHARACTERS = 2 << 20


class _Line(NamedTuple):
    number: int
    text: str


def is_json_lines(path: str) -> bool:
    return bool(re.search(r"\.(jsonl|ndjson)(\.gz)?$", path, re.I))


def json_header(path: str, reading: Reading) -> list[str]:
    """The keys of the first lines."""
    lines = next(_blocks(path, reading, lambda count: None), [])
    records = [_decode(line, "", reading) for line in lines]
    return list({key: None for record in records if isinstance(record, dict) for key in record})


def json_notes(path: str, reading: Reading, on_bytes: Callable[[int], None]) -> Iterator[Note | NoteLine | Skipped]:
    row_reader = RowReader(path, reading)

    @cache
    def keys_by_role(keys: tuple[str, ...]) -> dict[str, str]:
        return {role: keys[positions[0]] for role, positions in find_columns(keys, COLUMNS, reading).items()}

    own_keys = cache(lambda keys: own_columns(keys, reading))
    for lines in _blocks(path, reading, on_bytes):
        records, numbers = [], []
        for line in lines:
            place = f"{row_reader.stem}-{line.number}"
            record = _decode(line, place, reading)
            if isinstance(record, Skipped):
                yield record
                continue
            fields = {role: record[key] for role, key in keys_by_role(tuple(record)).items()}
            if "text" in fields:
                own = [(key, _as_text(record[key])) for key in own_keys(tuple(record))]
                records.append(fields | {OWN: own})
                numbers.append(line.number)
            else:
                yield Skipped(str(fields.get("doc_id") or place), "has no field named text (see --column text=NAME)")
        yield from row_reader.notes(_as_rows(records), numbers)


def _blocks(path: str, reading: Reading, on_bytes: Callable[[int], None]) -> Iterator[list[_Line]]:
    with named_errors(path), open_file(path) as stored:
        content = igzip.open(stored) if path.lower().endswith(".gz") else stored
        # A byte that cannot be decoded is kept as a mark, so that it costs only its own line.
        file = io.TextIOWrapper(content, reading.encoding, "surrogateescape", newline="\n")
        lines = map(_Line._make, enumerate(iter(partial(file.readline, MAX_NOTE_BYTES + 1), ""), 1))
        position = 0
        try:
            for block in by_size(lines, lambda line: len(line.text) + 200, _BLOCK_CHARACTERS):
                if len(block[-1].text) > MAX_NOTE_BYTES:
                    place = f"{path}, line {block[-1].number},"
                    raise DataError(f"{place} is over {MAX_NOTE_BYTES >> 20} MB. Put one note on each line.")
                on_bytes(stored.tell() - position)
                position = stored.tell()
                yield [line for line in block if not line.text.isspace()]
        except UnicodeError:
            raise reading.wrong_encoding(path) from None


def _decode(line: _Line, place: str, reading: Reading) -> dict[str, Any] | Skipped:
    try:
        return msgspec.json.decode(line.text.removeprefix("\ufeff"), type=dict)
    except UnicodeError:
        return wrong_encoding(place, reading)
    except (msgspec.DecodeError, RecursionError):
        return Skipped(place, "its line is not one JSON object")


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return msgspec.json.encode(value).decode()


def _as_rows(records: list[dict[str, Any]]) -> list[Row]:
    """Cells mean what they do in a table: "NULL" is empty, and 17.0 is 17."""
    columns = {"text": [record["text"] if isinstance(record["text"], str) else None for record in records]}
    columns[OWN] = [record[OWN] for record in records]
    for role in COLUMNS.keys() - {"text"}:
        cells = [None if record.get(role) is None else str(record[role]) for record in records]
        columns[role] = (
            read_identifiers(pa.array(cells, pa.string()))[0].to_pylist() if any(cells) else [None] * len(cells)
        )
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
