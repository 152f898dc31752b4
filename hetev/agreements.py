"""`hetev.agreement`: how far two reviewers of cases, or two labellings of spans, agree."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clinical_text.agreement import Agreement, pair_documents, span_agreement
from clinical_text.annotations import read_annotations
from hetev.extraction.references import check_columns, read_verdicts
from hetev.extraction.reviewers import CaseAgreement, compare_reviewers
from hetev.text.annotated import irregularities, reading_of
from hetev_core.errors import DataError
from hetev_core.tables import ColumnOption, Reading, is_path, table_path


@dataclass(frozen=True)
class SpanAgreement:
    """Two labellings of spans, on the documents that both have."""

    types: dict[str, Agreement]  # by span type, and under "All"
    documents: int
    in_first: int
    in_second: int
    remarks: list[str]


def agreement(
    first: Any, second: Any, *, out: str | Path | None = None, column: ColumnOption = None, encoding: str | None = None
) -> CaseAgreement | SpanAgreement:
    """Measures the agreement between two reviewers of cases, or between two labellings of spans.

    Args:
        first: The review page's export, or any table of `doc_id` or `hadm_id` with `ami`. For spans, a brat folder, or
            a JSON Lines or CoNLL file.
        second: The other's, of some or all of the same cases or texts.
        out: For cases, a CSV file to adjudicate in. Once filled in, it is a reference for `hetev.validate`.
        column: The columns or fields that have other names, as "ami=CONFIRMED", a list of those, or a dict.
        encoding: That of the files, where it is not UTF-8.

    Returns:
        For cases, `kappa` with its interval, and the `differences` as an Arrow table. For spans, Cohen's kappa and F1
        under `types`.

    Example:
        >>> hetev.agreement("ann.csv", "bo.csv", out="adjudicate.csv").kappa.value
        >>> hetev.agreement("physician", "linguist").types["All"].strict_kappa
    """
    if holds_cases(first) != holds_cases(second):
        raise DataError("One of the two is a table of cases, and the other holds spans. Name two of a kind.")
    if holds_cases(first):
        reading = Reading.of(column=column, encoding=encoding)
        with table_path(first, "first table") as ours, table_path(second, "second table") as theirs:
            check_columns(reading, [ours, theirs])
            reviews = read_verdicts(ours, reading), read_verdicts(theirs, reading)
        return compare_reviewers(*reviews, Path(out) if out else None)
    if out:
        raise DataError("--out would do nothing: it is for two tables of cases. Leave it out.")
    reading = reading_of({"annotations": [first, second], "encoding": encoding, "column": column})
    counts = Counter[str]()
    documents = [read_annotations([Path(labelling)], counts, reading) for labelling in (first, second)]
    pairs = pair_documents(*documents)
    return SpanAgreement(
        span_agreement(pairs), len(pairs), len(documents[0]), len(documents[1]), irregularities(counts)
    )


def holds_cases(given: Any) -> bool:
    """A .tsv file is CoNLL."""
    return not is_path(given) or bool(re.search(r"\.(csv(\.gz)?|parquet|xlsx(#.+)?)$", str(given), re.I))
