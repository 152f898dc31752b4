"""Agreement between two labellings of the same texts: the paper's Table 2."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from clinical_text.bio import OUTSIDE, to_tags
from clinical_text.documents import Document, Span
from clinical_text.scores import ALL, match_spans, score_documents
from clinical_text.tokens import tokenize
from hetev_core.errors import DataError

_Table = Counter[tuple[str, str]]  # tokens, by their tag in each labelling


@dataclass(frozen=True)
class Agreement:
    first: int  # spans
    second: int
    strict_kappa: float | None
    unstrict_kappa: float | None
    strict_f1: float
    unstrict_f1: float


def pair_documents(first: Sequence[Document], second: Sequence[Document]) -> list[tuple[Document, Document]]:
    """By id. Two CoNLL files may have different names."""
    others = {document.doc_id: document for document in second}
    pairs = [(document, others[document.doc_id]) for document in first if document.doc_id in others]
    if not pairs and [document.text for document in first] == [document.text for document in second]:
        pairs = list(zip(first, second, strict=True))
    if not pairs:
        raise DataError("The two labellings have no document in common. Documents are paired by file name.")
    for ours, theirs in pairs:
        if ours.text.rstrip() != theirs.text.rstrip():
            raise DataError(f"The two copies of {ours.doc_id} differ, if only in line ends, so their offsets do too.")
    return pairs


def span_agreement(pairs: Sequence[tuple[Document, Document]]) -> dict[str, Agreement]:
    """By type, and under ALL. Kappa is over tokens' BIO tags. Un-strict, two spans that overlap are made one."""
    counts = score_documents([a.spans for a, _ in pairs], [b.spans for _, b in pairs])
    tables: dict[tuple[str, bool], _Table] = defaultdict(Counter)
    for a, b in pairs:
        tokens = tokenize(a.text, a.pretokenized)
        for strict, sides in (True, (a.spans, b.spans)), (False, _reconciled(a.spans, b.spans)):
            for kind in counts:
                tags = (to_tags(tokens, [span for span in side if kind in (ALL, span.type)]) for side in sides)
                tables[kind, strict].update(zip(*tags, strict=True))
    return {
        kind: Agreement(
            c.gold, c.predicted, kappa(tables[kind, True]), kappa(tables[kind, False]), c.strict.f1, c.overlap.f1
        )
        for kind, c in counts.items()
    }


def kappa(table: _Table) -> float | None:
    """Cohen's. It is undefined where neither labelling has a span."""
    total, rows, columns = table.total(), Counter[str](), Counter[str]()
    for (row, column), count in table.items():
        rows[row] += count
        columns[column] += count
    by_chance = sum(count * columns[tag] for tag, count in rows.items())
    if by_chance == total**2:
        return None if {*rows} <= {OUTSIDE} else 1.0
    return (total * sum(table[tag, tag] for tag in rows) - by_chance) / (total**2 - by_chance)


def _reconciled(first: list[Span], second: list[Span]) -> tuple[list[Span], list[Span]]:
    sides: tuple[list[Span], list[Span]] = ([], [])
    for a, b in match_spans(first, second):
        if a and b and a.type == b.type:
            a = b = Span(min(a.start, b.start), max(a.end, b.end), a.type)
        for side, span in zip(sides, (a, b), strict=True):
            side += [span] if span else []
    return sides
