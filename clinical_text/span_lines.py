"""Annotations as JSON Lines, which the review page exports: a text and its spans on each line."""

from pathlib import Path
from typing import Any

import msgspec

from clinical_text.documents import Document, Span
from clinical_text.files import read_text
from hetev_core.errors import DataError
from hetev_core.tables import VERBATIM, Reading
from hetev_core.tables.columns import find_columns
from hetev_core.tables.text import NO_VALUE

FIELDS = {"text": VERBATIM, "label": VERBATIM, "doc_id": VERBATIM.or_named("id"), "subject_id": VERBATIM}
_EXAMPLE = '{"id": "a", "text": "No pain.", "label": [[3, 7, "Symptom"]]}'


class _Line(msgspec.Struct):
    text: str
    label: list[tuple[int, int, str]]  # start, end and type
    doc_id: str | int | None = None
    subject_id: str | int | None = None


def read_span_lines(path: Path, reading: Reading | None = None) -> list[Document]:
    reading, documents = reading or Reading(), []
    for number, content in enumerate(read_text(path, reading).removeprefix("\ufeff").split("\n"), 1):
        if not content.strip():
            continue
        place = f"{path}, line {number}"
        try:
            line = _by_role(msgspec.json.decode(content, type=dict), reading)
        except (msgspec.DecodeError, RecursionError):
            raise DataError(
                f"{place}: each line is one document, such as {_EXAMPLE}. Give other names as in --column label=NAME."
            ) from None
        spans = {_span(line.text, *marked, place) for marked in line.label}
        doc_id = _identifier(line.doc_id) or f"{path.name.partition('.')[0]}-{number}"
        documents.append(Document(doc_id, line.text, sorted(spans), _identifier(line.subject_id)))
    return documents


def _by_role(record: dict[str, Any], reading: Reading) -> _Line:
    values = list(record.values())
    found = find_columns(list(record), FIELDS, reading)
    return msgspec.convert({role: values[positions[0]] for role, positions in found.items()}, _Line)


def _span(text: str, start: int, end: int, kind: str, place: str) -> Span:
    marked = text[start:end]
    if not (0 <= start < end <= len(text) and marked.strip() and kind.strip()):
        raise DataError(f"{place}: the span {start} to {end} needs some text, and a type.")
    start += len(marked) - len(marked.lstrip())
    return Span(start, start + len(marked.strip()), " ".join(kind.split()))


def _identifier(given: str | int | None) -> str | None:
    text = str(given).strip()
    return None if text in NO_VALUE else text
