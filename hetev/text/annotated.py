"""The annotated documents that a tagger learns from or is scored on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from beam_jobs.notes import check_columns
from clinical_text.annotations import FORMS, read_annotations
from clinical_text.bio import to_tags
from clinical_text.documents import Document
from clinical_text.tokens import tokenize
from hetev.text.options import as_list, source_path
from hetev_core.errors import DataError
from hetev_core.tables import Reading


def reading_of(given: Mapping[str, Any]) -> Reading:
    """How the annotations and notes among a workflow's options are written. A --column must act on one of them."""
    reading = Reading.of(column=given.get("column"), encoding=given.get("encoding"))
    sources = [each for name in ("annotations", "notes", "general", "patients") for each in as_list(given.get(name))]
    if reading.columns:
        with ExitStack() as stack:
            paths = [stack.enter_context(source_path(source, "notes")) for source in sources]
            check_columns(reading, paths, other_roles=["label"])
    return reading


def training_documents(paths: Sequence[Path], reading: Reading) -> tuple[list[Document], list[str]]:
    """The documents, and a remark for each kind of irregular span."""
    if not paths:
        raise DataError(f"A tagger learns from --annotations PATH. {FORMS}")
    counts = Counter[str]()
    documents = read_annotations(paths, counts, reading)
    if not any(document.spans for document in documents):
        raise DataError(f"{', '.join(map(str, paths))} has no spans to learn from.")
    for document in documents:
        to_tags(tokenize(document.text, document.pretokenized), document.spans, counts)
    return documents, irregularities(counts)


def irregularities(counts: Counter[str]) -> list[str]:
    return [f"{count:,} {rule}." for rule, count in counts.items() if count]
