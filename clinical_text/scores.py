"""Precision, recall and F1 of spans, and the paper's classes of error."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from clinical_text.documents import Span

ALL = "All"


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, matched: int, gold: int, predicted: int) -> "Score":
        return cls(matched / max(predicted, 1), matched / max(gold, 1), 2 * matched / max(gold + predicted, 1))


@dataclass
class Counts:
    """Each gold span is exact, wrong_boundary, wrong_type or missed. Spurious ones are predictions left over."""

    gold: int = 0
    predicted: int = 0
    exact: int = 0
    wrong_boundary: int = 0
    wrong_type: int = 0
    missed: int = 0
    spurious: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def strict(self) -> Score:
        return Score.of(self.exact, self.gold, self.predicted)

    @property
    def overlap(self) -> Score:
        return Score.of(self.exact + self.wrong_boundary, self.gold, self.predicted)


def match_spans(gold: Sequence[Span], predicted: Sequence[Span]) -> list[tuple[Span | None, Span | None]]:
    """Pairs each span with one other at most: equal ones first, then overlapping ones of one type, then of any."""
    waiting: dict[tuple[int, int, str], list[Span]] = defaultdict(list)
    for span in predicted:
        waiting[span[:3]].append(span)
    pairs: list[tuple[Span | None, Span | None]] = []
    groups: dict[str, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for span in gold:
        if waiting.get(span[:3]):
            pairs.append((span, waiting[span[:3]].pop()))
        else:
            groups[span.type][0].append(span)
    for (_, _, kind), spans in waiting.items():
        groups[kind][1].extend(spans)
    near = [pair for group in groups.values() for pair in _overlapping(*group)]
    pairs += [pair for pair in near if all(pair)]
    return pairs + _overlapping([a for a, b in near if a and not b], [b for a, b in near if b and not a])


def _overlapping(gold: list[Span], predicted: list[Span]) -> list[tuple[Span | None, Span | None]]:
    left, right = (sorted(spans, key=lambda span: span[:3], reverse=True) for spans in (gold, predicted))
    pairs: list[tuple[Span | None, Span | None]] = []
    while left or right:
        if left and (not right or left[-1].end <= right[-1].start):
            pairs.append((left.pop(), None))
        elif not left or right[-1].end <= left[-1].start:
            pairs.append((None, right.pop()))
        else:
            pairs.append((left.pop(), right.pop()))
    return pairs


def count_document(gold: Sequence[Span], predicted: Sequence[Span]) -> dict[str, Counts]:
    """By type. A wrong type counts under the gold span's."""
    counts: dict[str, Counts] = defaultdict(Counts)
    for truth, guess in match_spans(gold, predicted):
        if guess:
            counts[guess.type].predicted += 1
            counts[guess.type].spurious += not truth
        if truth:
            tally = counts[truth.type]
            tally.gold += 1
            if not guess:
                tally.missed += 1
            elif guess.type != truth.type:
                tally.wrong_type += 1
            elif guess[:2] != truth[:2]:
                tally.wrong_boundary += 1
            else:
                tally.exact += 1
    return dict(counts)


def pool(documents: Iterable[dict[str, Counts]]) -> dict[str, Counts]:
    """The sums by type, in alphabetical order, and then their micro-average under ALL."""
    totals: dict[str, Counts] = defaultdict(Counts)
    for counts in documents:
        for kind, found in counts.items():
            totals[kind] += found
    return dict(sorted(totals.items())) | {ALL: sum(totals.values(), Counts())}


def score_documents(gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]) -> dict[str, Counts]:
    """>>> score_documents([[Span(0, 4, "Lab")]], [[Span(0, 2, "Lab")]])[ALL].overlap.f1
    1.0
    """
    return pool(count_document(*pair) for pair in zip(gold, predicted, strict=True))
