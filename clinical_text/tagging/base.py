"""What every tagger does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from msgspec import Struct

from clinical_text.bio import Mention, find_mentions, to_spans
from clinical_text.documents import Document, Span
from clinical_text.tagging.abbreviations import follow_abbreviations
from clinical_text.tagging.passages import Passage
from clinical_text.words.features import WordFeatures
from hetev_core.batching import by_size

_TOKENS_AT_A_TIME = 200_000


class TaggerSettings(Struct, frozen=True):
    preset: str = "default"  # or "paper"
    pos: bool = False  # crf
    rules: bool = False  # crf: the spans of `hetev extract`'s rules are features
    epochs: int | None = None
    networks: int = 3  # this and the rest are bilstm-crf's
    units: int = 96
    learning_rate: float = 0.003


class TaggerEpoch(Struct):
    network: int
    epoch: int
    train_loss: float
    tuning_f1: float | None
    seconds: float


@dataclass
class TaggerJob:
    """What a tagger learns from, and where it notes how that went."""

    documents: Sequence[Document]
    words: WordFeatures = field(default_factory=WordFeatures)
    settings: TaggerSettings = field(default_factory=TaggerSettings)
    seed: int = 0
    on_epoch: Callable[[TaggerEpoch], object] = lambda epoch: None
    on_progress: Callable[[float], object] = lambda share: None  # of the whole, from 0 to 1


class Tagger(ABC):
    settings: TaggerSettings
    uses_one_core = True  # so that several can learn side by side

    @classmethod
    @abstractmethod
    def learn(cls, job: TaggerJob, folder: Path) -> Self:
        """Writes to `folder` all that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, folder: Path, settings: TaggerSettings) -> Self:
        """Runs no code from the folder."""

    @abstractmethod
    def label(self, passages: Sequence[Passage]) -> list[list[str]]:
        """For each of their sentences in turn, a BIO tag for each word."""

    def tag(self, texts: Sequence[str | Document]) -> list[list[Span]]:
        """Each text's spans, in order and never overlapping. A text's result does not depend on the other texts."""
        return list(self.stream(texts))

    def stream(self, texts: Iterable[str | Document]) -> Iterator[list[Span]]:
        """The same, holding the tokens of only a few texts at once."""
        for passages in by_size(map(Passage.of, texts), lambda passage: len(passage.tokens.words), _TOKENS_AT_A_TIME):
            yield from self._spans(passages)

    def _spans(self, passages: Sequence[Passage]) -> Iterator[list[Span]]:
        labels = iter(self.label(passages))
        for _, tokens, firsts in passages:
            mentions = [
                Mention(offset + first, offset + end, kind)
                for offset, tags in zip(firsts, islice(labels, len(firsts)), strict=True)
                for first, end, kind in find_mentions(tags)
            ]
            if self.settings.preset != "paper":
                mentions = follow_abbreviations(tokens.words, mentions)
            yield to_spans(tokens, mentions)
