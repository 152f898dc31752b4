"""bilstm-crf: a few networks that vote."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from clinical_text.bio import OUTSIDE
from clinical_text.tagging.base import Lesson, Settings, Tagger
from clinical_text.tagging.folds import assign_folds, group_names
from clinical_text.tagging.passages import labelled_sentences
from keras_models.layers.operands import Tensor, Tensors
from keras_models.text import chain
from keras_models.text.lexicon import Lexicon
from keras_models.text.network import Network
from keras_models.text.trainer import Trainer

_TUNING_FOLDS, _FEWEST_TUNING_SPANS = 10, 200
_BATCH_TOKENS = 8192


class BiLSTMCRF(Tagger):
    """Each network stops early on a different tenth of the documents, so that between them they learn from all.

    Where a tenth holds too few spans to tell one epoch from another, each learns from all, for every epoch.
    """

    uses_one_core = False

    def __init__(self, settings: Settings, lexicon: Lexicon, networks: Sequence[Network]) -> None:
        self.settings, self.lexicon, self.networks = settings, lexicon, networks
        self._decode = tf.function(partial(_vote, networks), input_signature=[networks[0].signature()], autograph=False)

    @classmethod
    def learn(cls, lesson: Lesson, folder: Path) -> Self:
        settings, by_document = lesson.settings, [labelled_sentences([document]) for document in lesson.documents]
        types = sorted({span.type for document in lesson.documents for span in document.spans})
        tags = [OUTSIDE, *(f"{place}-{kind}" for kind in types for place in "BI")]
        words = (word for sentences in by_document for sentence in sentences for word in sentence.words)
        lexicon = Lexicon.fit(words, tags, lesson.words)
        lexicon.save(folder)
        folds = assign_folds(group_names(lesson.documents), _TUNING_FOLDS, lesson.seed)
        annotated = {fold for fold, document in zip(folds, lesson.documents, strict=True) if document.spans}
        spans = sum(len(document.spans) for document in lesson.documents)
        large = len(annotated) == _TUNING_FOLDS and spans >= _TUNING_FOLDS * _FEWEST_TUNING_SPANS
        networks = []
        for number, file in enumerate(_files(folder, settings), 1):
            keras.utils.set_random_seed(int(np.random.default_rng([lesson.seed, number]).integers(2**31)))
            networks.append(network := Network(lexicon, settings.units))
            if file.exists():  # from before an interruption
                _load(network, file)
                continue
            tuning_fold = number % _TUNING_FOLDS if large else None
            train, tuning = (
                [
                    s
                    for fold, part in zip(folds, by_document, strict=True)
                    if (fold == tuning_fold) == side
                    for s in part
                ]
                for side in (False, True)
            )
            Trainer(network, lexicon, lesson, train).run(number, tuning, cls(settings, lexicon, [network]).label)
            np.savez(draft := file.with_suffix(".draft.npz"), *(w.numpy() for w in network.trainable_variables))
            draft.replace(file)
        return cls(settings, lexicon, networks)

    @classmethod
    def restore(cls, folder: Path, settings: Settings) -> Self:
        lexicon = Lexicon.load(folder)
        return cls(settings, lexicon, [_load(Network(lexicon, settings.units), f) for f in _files(folder, settings)])

    def label(self, sentences: list[list[str]]) -> list[list[str]]:
        names, labels = np.array(self.lexicon.names.tags, object), [list[str]() for _ in sentences]
        for chosen in _batches(list(map(len, sentences))):
            paths = names[self._decode(self.lexicon.batch([sentences[n] for n in chosen])).numpy()].tolist()
            for n, path in zip(chosen, paths, strict=True):
                labels[n] = path[: len(sentences[n])]
        return labels


def _vote(networks: Sequence[Network], batch: Tensors) -> Tensor:
    """The best path under the product of the networks' distributions."""
    emissions = tf.add_n([network.call(batch) for network in networks])
    moves = tf.add_n([network.labeller.crf.moves() for network in networks])
    return tf.numpy_function(chain.viterbi, [emissions, moves, batch["lengths"]], tf.int32)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Sentences of like length."""
    order = sorted((n for n, length in enumerate(lengths) if length), key=lengths.__getitem__)
    while order:
        size = max(_BATCH_TOKENS // lengths[order[-1]], 1)
        yield order[-size:]
        del order[-size:]


def _files(folder: Path, settings: Settings) -> list[Path]:
    return [folder / f"network-{number}.npz" for number in range(1, settings.networks + 1)]


def _load(network: Network, file: Path) -> Network:
    with np.load(file) as stored:
        for weight, value in zip(network.trainable_variables, stored.values(), strict=True):
            weight.assign(value)
    return network
