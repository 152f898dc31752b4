"""`hetev.agreement`: how far two labellings of the same material agree."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from clinical_text.agreement import Agreement, pair_documents, span_agreement
from clinical_text.annotations import read_annotations
from hetev.text.annotated import irregularities, reading_of
from hetev.text.options import as_paths


@dataclass(frozen=True)
class SpanAgreement:
    """Two labellings of spans, on the documents that both have."""

    types: dict[str, Agreement]  # by span type, and under "All"
    documents: int
    in_first: int
    in_second: int
    remarks: list[str]


def agreement(first: Any, second: Any, *, encoding: str | None = None, column: Any = None) -> SpanAgreement:
    """Measures the agreement between two labellings of spans.

    Args:
        first: A brat folder, or a JSON Lines or CoNLL file.
        second: Another labelling of some or all of the same texts.
        encoding: That of the files, where it is not UTF-8.
        column: The fields that have other names, as "text=body".

    Returns:
        Cohen's kappa and F1 for each type, strict and un-strict.

    Example:
        >>> hetev.agreement("physician", "linguist").types["All"].strict_kappa
    """
    counts = Counter[str]()
    reading = reading_of({"annotations": [first, second], "encoding": encoding, "column": column})
    ours, theirs = (read_annotations(as_paths(labelling), counts, reading) for labelling in (first, second))
    pairs = pair_documents(ours, theirs)
    return SpanAgreement(span_agreement(pairs), len(pairs), len(ours), len(theirs), irregularities(counts))
