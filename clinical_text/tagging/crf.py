"""A linear-chain CRF. CRFsuite trains it; tagging works from its weights, many sentences at a time."""

import errno
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import pycrfsuite

from clinical_text.bio import to_tags
from clinical_text.tagging.base import Tagger, TaggerJob, TaggerSettings
from clinical_text.tagging.crf_features import Features
from clinical_text.tagging.crfsuite_file import Weights, read_weights
from clinical_text.tagging.features import cluster_features
from clinical_text.tagging.hints import rule_tags, store_rules, stored_rules
from clinical_text.tagging.passages import Passage
from clinical_text.tagging.viterbi import best_labels

_MODEL, _CLASSES = "model.crfsuite", "word_classes.json"
_ITERATIONS = 80
_PREPARING = 0.25  # about the share of the time that passes before the first iteration
_PENALTIES = {"c1": 0.02, "c2": 0.05}
_SENTENCES_AT_A_TIME = 256


class FeatureCRF(Tagger):
    def __init__(self, features: Features, weights: Weights) -> None:
        self.settings, self._features, self._weights = features.settings, features, weights
        self._no_scores = bytes(weights.emissions.itemsize * len(weights.tags))
        self._scorer = cache(lambda *family: lru_cache(maxsize=1 << 16)(partial(self._scores, *family)))

    @classmethod
    def learn(cls, job: TaggerJob, folder: Path) -> Self:
        classes = {word: cluster_features(bits) for word, bits in (job.words.clusters or {}).items()}
        for word, found in job.words.vector_classes.items():
            classes[word] = classes.get(word, []) + found
        if job.settings.rules:
            store_rules(folder)
        features = Features(job.settings, classes, stored_rules(folder) if job.settings.rules else None)
        trainer = _Trainer(job.settings.epochs or _ITERATIONS, job.on_progress)
        for items, tags in training_sentences(features, job):
            trainer.append(items, tags)
        trainer.train(str(folder / _MODEL))
        (folder / _CLASSES).write_bytes(msgspec.json.encode(classes))
        try:
            return cls(features, read_weights((folder / _MODEL).read_bytes()))
        except (ValueError, IndexError, struct.error):  # CRFsuite says nothing when a write fails
            raise OSError(errno.ENOSPC, "CRFsuite could not write its model", str(folder)) from None

    @classmethod
    def restore(cls, folder: Path, settings: TaggerSettings) -> Self:
        classes = msgspec.json.decode((folder / _CLASSES).read_bytes(), type=dict[str, list[str]])
        features = Features(settings, classes, stored_rules(folder) if settings.rules else None)
        return cls(features, read_weights((folder / _MODEL).read_bytes()))

    def label(self, passages: Sequence[Passage]) -> list[list[str]]:
        sentences = [words for passage in passages for words in passage.sentences()]
        hints = [tag for passage in passages for tag in rule_tags(self._features.rules, passage)]
        names, sizes = self._weights.tags, np.array(list(map(len, sentences)), np.int32)
        emissions = np.zeros((sizes.sum(), len(names)))
        for name, offset, keys, of_token in self._features.families(sentences, hints):
            scores = np.frombuffer(b"".join(map(self._scorer(name, offset), keys)))
            emissions += scores.reshape(len(keys), -1).take(of_token, axis=0)
        firsts, order, labels = sizes.cumsum() - sizes, sizes.argsort(), [list[str]() for _ in sentences]
        for start in range(0, len(order), _SENTENCES_AT_A_TIME):
            batch = order[start : start + _SENTENCES_AT_A_TIME]
            padded = emissions.take(firsts[batch, None] + np.arange(sizes[batch].max()), axis=0, mode="clip")
            paths = best_labels(names, padded, self._weights.moves, sizes[batch])
            for n, path in zip(batch.tolist(), paths, strict=True):
                labels[n] = path
        return labels

    def _scores(self, family: str, offset: int, key: Any) -> bytes:
        """What a key adds to each tag's score. Most pairs of words add nothing."""
        rows, spelt = self._weights.rows, self._features.spell(family, offset, key)
        if not (known := [name for name in spelt if name in rows]):
            return self._no_scores
        return np.dot([spelt[name] for name in known], self._weights.emissions[[rows[n] for n in known]]).tobytes()


def training_sentences(features: Features, job: TaggerJob) -> Iterator[tuple[list[dict[str, float]], list[str]]]:
    """Each token's features by name, and the tags."""
    spell = lru_cache(maxsize=1 << 17)(lambda *key: tuple(features.spell(*key).items()))
    for done, document in enumerate(job.documents):
        job.on_progress(_PREPARING * done / len(job.documents))
        passage = Passage.of(document)
        sentences = passage.labelled(to_tags(passage.tokens, document.spans))
        hints = rule_tags(features.rules, passage)
        by_family = [
            map([spell(name, offset, key) for key in keys].__getitem__, of_token.tolist())
            for name, offset, keys, of_token in features.families([words for words, _ in sentences], hints)
        ]
        items = map(dict, map(chain.from_iterable, zip(*by_family, strict=True)))
        for _, tags in sentences:
            yield list(islice(items, len(tags))), tags


class _Trainer(pycrfsuite.BaseTrainer):
    def __init__(self, iterations: int, on_progress: Callable[[float], object]) -> None:
        options = {"max_iterations": iterations, "feature.possible_transitions": True}
        super().__init__("lbfgs", _PENALTIES | options)
        self._iterations, self._on_progress = iterations, on_progress

    def message(self, message: str) -> None:
        if iteration := re.search(r"Iteration #(\d+)", message):
            self._on_progress(_PREPARING + (1 - _PREPARING) * int(iteration[1]) / self._iterations)
