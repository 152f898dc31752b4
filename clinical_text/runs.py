"""The JSON files in the run folders of text models, which training writes and reports read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from clinical_text.documents import Document, Span
from clinical_text.scores import ALL, Counts, count_document, pool
from clinical_text.tagging.base import TaggerEpoch, TaggerSettings
from hetev_core.runs import Record

EVALUATIONS = "evaluations"


class WordsRecipe(Struct, frozen=True):
    model: str  # word2vec or brown
    size: int  # dimensions or clusters
    min_count: int
    epochs: int | None = None
    seed: int = 0


class WordsRecord(Record, kw_only=True):
    kind: str = "word-features"
    recipe: WordsRecipe
    corpus_fingerprint: str
    lake_fingerprint: str | None
    notes: int
    tokens: int
    words: int


class TaggerRecord(Record, kw_only=True):
    kind: str = "tagger"
    model: str
    seed: int
    settings: TaggerSettings
    spans: dict[str, int]  # by type
    documents: list[str]  # the digests of the texts that it learned from
    word_features: list[str]  # what they were, in words
    lake_fingerprint: str | None
    history: list[TaggerEpoch]
    remarks: list[str]


class Results(Struct):
    """Counts by type for each patient or document, which are what an interval resamples."""

    groups: dict[str, dict[str, Counts]]

    @classmethod
    def of(cls, groups: Sequence[str], documents: Sequence[Document], predicted: Sequence[list[Span]]) -> Self:
        members = defaultdict(list)
        for group, document, spans in zip(groups, documents, predicted, strict=True):
            members[group].append(count_document(document.spans, spans))
        return cls({group: {k: c for k, c in pool(counts).items() if k != ALL} for group, counts in members.items()})

    def totals(self) -> dict[str, Counts]:
        return pool(self.groups.values())


class Evaluation(Struct):
    annotations: str
    documents: int
    seen_in_training: int
    results: Results


class Arm(Struct):
    name: str
    trained_on: float  # documents, on average over the folds
    results: Results


class AblationRecord(Record, kw_only=True):
    kind: str = "text-ablation"
    ablation: str  # features or learning-curve
    annotations: str
    documents: int
    folds: int
    seed: int
    lake_fingerprint: str | None
    arms: list[Arm]
    remarks: list[str]
