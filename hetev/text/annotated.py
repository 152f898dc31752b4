"""The annotated documents that a tagger learns from or is scored on."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clinical_text.annotations import FORMS, read_annotations
from clinical_text.bio import to_tags
from clinical_text.documents import Document
from clinical_text.tokens import tokenize
from hetev_core.errors import DataError


def training_documents(paths: Sequence[Path]) -> tuple[list[Document], list[str]]:
    """The documents, and a remark for each kind of irregular span."""
    if not paths:
        raise DataError(f"A tagger learns from --annotations PATH. {FORMS}")
    counts = Counter[str]()
    documents = read_annotations(paths, counts)
    if not any(document.spans for document in documents):
        raise DataError(f"{', '.join(map(str, paths))} has no spans to learn from.")
    for document in documents:
        to_tags(tokenize(document.text, document.pretokenized), document.spans, counts)
    return documents, irregularities(counts)


def irregularities(counts: Counter[str]) -> list[str]:
    return [f"{count:,} {rule}." for rule, count in counts.items() if count]
