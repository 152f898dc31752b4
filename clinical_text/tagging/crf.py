"""A linear-chain CRF, by CRFsuite."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Self

import msgspec
import pycrfsuite

from clinical_text.bio import to_tags
from clinical_text.tagging.base import Lesson, Settings, Tagger
from clinical_text.tagging.features import cluster_features, lexical_features, parts_of_speech
from clinical_text.tagging.hints import hint_features, rule_tags
from clinical_text.tagging.passages import Passage
from clinical_text.tokens import normalise

_MODEL, _CLASSES = "model.crfsuite", "word_classes.json"
_ITERATIONS = 80
_PENALTIES = {"c1": 0.02, "c2": 0.05}


class FeatureCRF(Tagger):
    """The paper's preset sees one word to each side. The default sees two, and pairs of words."""

    def __init__(self, settings: Settings, classes: dict[str, list[str]]) -> None:
        self.settings, self._classes, self._model = settings, classes, pycrfsuite.Tagger()
        self._offsets = (0, -1, 1) if settings.preset == "paper" else (0, -1, 1, -2, 2)
        self._seen_from = lru_cache(maxsize=1 << 15)(self._word_features)

    @classmethod
    def learn(cls, lesson: Lesson, folder: Path) -> Self:
        classes = {word: cluster_features(bits) for word, bits in (lesson.words.clusters or {}).items()}
        for word, found in lesson.words.vector_classes.items():
            classes[word] = classes.get(word, []) + found
        tagger = cls(lesson.settings, classes)
        options = {"max_iterations": lesson.settings.epochs or _ITERATIONS, "feature.possible_transitions": True}
        trainer = pycrfsuite.Trainer("lbfgs", _PENALTIES | options, verbose=False)
        for document in lesson.documents:
            passage = Passage.of(document)
            hints = tagger._hints(passage)
            for words, tags in passage.labelled(to_tags(passage.tokens, document.spans)):
                trainer.append(tagger.features(words, list(islice(hints, len(words)))), tags)
        trainer.train(str(folder / _MODEL))
        (folder / _CLASSES).write_bytes(msgspec.json.encode(classes))
        tagger._model.open(str(folder / _MODEL))
        return tagger

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        tagger = cls(settings, msgspec.json.decode((folder / _CLASSES).read_bytes(), type=dict[str, list[str]]))
        tagger._model.open(str(folder / _MODEL))
        return tagger

    def label(self, passages: Sequence[Passage]) -> list[list[str]]:
        return [
            self._model.tag(self.features(words, list(islice(hints, len(words)))))
            for passage, hints in zip(passages, map(self._hints, passages), strict=True)
            for words in passage.sentences()
        ]

    def _hints(self, passage: Passage) -> Iterator[str]:
        return iter(rule_tags(passage) if self.settings.rules else ())

    def features(self, words: list[str], hints: list[str]) -> list[list[str]] | list[dict[str, float]]:
        seen = list(map(self._seen_from, words))
        if self.settings.pos:
            seen = [
                [[*features, f"{offset}:pos={tag}"] for offset, features in zip(self._offsets, word, strict=True)]
                for word, tag in zip(seen, parts_of_speech(words), strict=True)
            ]
        items = [["bias"] for _ in words]
        items[0].append("first")
        items[-1].append("last")
        for view, offset in enumerate(self._offsets):
            for item, word in zip(items[max(-offset, 0) :], seen[max(offset, 0) :], strict=False):
                item += word[view]
        if self.settings.preset != "paper":
            for at, (left, right) in enumerate(pairwise(map(normalise, words))):
                items[at].append(f"with next={left} {right}")
                items[at + 1].append(f"with previous={left} {right}")
        if self.settings.rules:
            return [dict.fromkeys(item, 1.0) | own for item, own in zip(items, hint_features(hints), strict=True)]
        return items

    def _word_features(self, word: str) -> list[list[str]]:
        """For each offset, what the word tells a token that far from it: the further, the less."""
        lexical, classes = lexical_features(word), self._classes.get(normalise(word), [])
        by_distance = [lexical + classes, lexical[:2] + classes, lexical[:2]]
        return [[f"{offset}:{feature}" for feature in by_distance[abs(offset)]] for offset in self._offsets]
