"""The paper's baseline: looking terms up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec

from clinical_text.bio import OUTSIDE, find_mentions
from clinical_text.tagging.base import Tagger, TaggerJob, TaggerSettings
from clinical_text.tagging.passages import Passage, labelled_sentences
from clinical_text.tokens import normalise

_TERMS = "terms.json"


class Dictionary(Tagger):
    """Tags the longest annotated phrase at each place, whatever its case and digits, with its commonest type."""

    def __init__(self, settings: TaggerSettings, terms: dict[str, str]) -> None:
        self.settings, self._terms = settings, terms
        self._sizes: dict[str, set[int]] = defaultdict(set)  # by first word
        for term in terms:
            self._sizes[term.partition(" ")[0]].add(term.count(" ") + 1)

    @classmethod
    def learn(cls, job: TaggerJob, folder: Path) -> Self:
        uses = Counter(
            (" ".join(map(normalise, words[first:end])), kind)
            for words, tags in labelled_sentences(job.documents)
            for first, end, kind in find_mentions(tags)
        )
        terms = dict(use for use, _ in reversed(uses.most_common()))
        (folder / _TERMS).write_bytes(msgspec.json.format(msgspec.json.encode(terms, order="sorted")))
        return cls(job.settings, terms)

    @classmethod
    def restore(cls, folder: Path, settings: TaggerSettings) -> Self:
        return cls(settings, msgspec.json.decode((folder / _TERMS).read_bytes(), type=dict[str, str]))

    def label(self, passages: Sequence[Passage]) -> list[list[str]]:
        return [self._look_up(list(map(normalise, words))) for passage in passages for words in passage.sentences()]

    def _look_up(self, words: list[str]) -> list[str]:
        tags: list[str] = []
        while (at := len(tags)) < len(words):
            for size in sorted(self._sizes.get(words[at], ()), reverse=True):
                if at + size <= len(words) and (kind := self._terms.get(" ".join(words[at : at + size]))):
                    tags += [f"B-{kind}"] + [f"I-{kind}"] * (size - 1)
                    break
            else:
                tags.append(OUTSIDE)
        return tags
