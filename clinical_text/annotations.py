"""Annotated documents from brat folders, JSON Lines and CoNLL files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from clinical_text.ami.lexicon import plain_name
from clinical_text.brat import read_brat
from clinical_text.conll import read_conll
from clinical_text.documents import Document
from clinical_text.scores import ALL
from clinical_text.span_lines import read_span_lines
from hetev_core.errors import DataError
from hetev_core.tables import Reading

REPLACED = "documents were replaced by later ones with the same id"
FORMS = "Annotations are a folder of brat .txt and .ann files, the review page's .jsonl export, or a CoNLL file."


def read_annotations(paths: Sequence[Path], counts: Counter[str], reading: Reading | None = None) -> list[Document]:
    """A later path's document replaces an earlier one of the same id."""
    documents: dict[str, Document] = {}
    for path in paths:
        if not path.exists():
            raise DataError(f"There is no {path}. {FORMS}")
        if path.suffix.lower() == ".ann":
            raise DataError(f"{path} is one brat file. Name its folder.")
        if not (found := _read(path, counts, reading or Reading())):
            raise DataError(f"{path} holds no annotations. {FORMS}")
        if any(span.type == ALL for document in found for span in document.spans):
            raise DataError(f"{path} has a type named {ALL}, which is the name of the total in scores. Rename it.")
        counts.update(REPLACED for document in found if document.doc_id in documents)
        documents |= {document.doc_id: document for document in found}
    spellings: dict[str, list[str]] = defaultdict(list)
    for kind, count in Counter(span.type for document in documents.values() for span in document.spans).most_common():
        (alike := spellings[plain_name(kind)]).append(kind)
        if len(alike) > 1:
            counts[f"spans have the type {kind}, kept apart from {alike[0]}: rename it if they are one"] += count
    return list(documents.values())


def _read(path: Path, counts: Counter[str], reading: Reading) -> list[Document]:
    if path.is_dir():
        return read_brat(path, counts, reading)
    if re.search(r"\.jsonl(\.gz)?$", path.name, re.I):
        return read_span_lines(path, reading)
    return read_conll(path, reading)


def short_name(path: str | Path) -> str:
    """Of a source, for the name of a run."""
    return re.sub(r"[^\w-]+", "-", Path(path).resolve().name.partition(".")[0]).strip("-") or "notes"
