"""Annotations as JSON Lines, which the review page exports: a text and its spans on each line."""

from pathlib import Path

import msgspec

from clinical_text.documents import Document, Span
from clinical_text.files import read_text
from hetev_core.errors import DataError


class _Line(msgspec.Struct):
    text: str
    label: list[tuple[int, int, str]]  # start, end and type
    id: str | int | None = None
    subject_id: str | int | None = None


def read_span_lines(path: Path) -> list[Document]:
    documents = []
    for number, content in enumerate(read_text(path).removeprefix("\ufeff").split("\n"), 1):
        if not content.strip():
            continue
        try:
            line = msgspec.json.decode(content, type=_Line)
        except (msgspec.DecodeError, RecursionError):
            example = '{"id": "a", "text": "No pain.", "label": [[3, 7, "Symptom"]]}'
            raise DataError(f"{path}, line {number}: each line is one document, such as {example}.") from None
        spans = set()
        for start, end, kind in line.label:
            marked = line.text[start:end]
            if not (0 <= start < end <= len(line.text) and marked.strip() and kind.split() == [kind]):
                raise DataError(
                    f"{path}, line {number}: the span {start} to {end} needs some text, and a type of one word."
                )
            start += len(marked) - len(marked.lstrip())
            spans.add(Span(start, start + len(marked.strip()), kind))
        doc_id = f"{path.name.partition('.')[0]}-{number}" if line.id is None else str(line.id)
        documents.append(Document(doc_id, line.text, sorted(spans), str(line.subject_id or "") or None))
    return documents
