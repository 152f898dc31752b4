"""Training one network, with averaged weights and early stopping."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from clinical_text.bio import OUTSIDE, find_mentions
from clinical_text.scores import Score
from clinical_text.tagging.base import TaggerEpoch, TaggerJob
from clinical_text.tagging.passages import Sentence
from hetev_core.errors import DataError
from keras_models.layers.operands import Tensor, Tensors
from keras_models.text.lexicon import FEATURES, Lexicon, Words, padded
from keras_models.text.network import Network
from keras_models.text.optimizer import AveragedAdam

_EPOCHS = 16  # without early stopping
_MOST_EPOCHS, _PATIENCE = 30, 6  # with it
_BATCH_SIZE = 16
_SWAP, _FEATURE_DROPOUT, _WORD_DROPOUT = 0.3, 0.15, 0.2  # a dropped word keeps its vector and its letters
_EMPTY_PER_LABELLED = 3  # sentences
_FEWEST_SENTENCES = 640
"""An epoch passes over a small corpus several times, to reach this many."""


class Trainer:
    """Trains a network on tagged sentences.

    Args:
        network: The network, which is changed in place.
        lexicon: Turns words into its inputs.
        job: Gives the settings and the seed, and hears of each epoch.
        sentences: What it learns from.
    """

    def __init__(self, network: Network, lexicon: Lexicon, job: TaggerJob, sentences: list[Sentence]) -> None:
        self.network, self.lexicon, self.job = network, lexicon, job
        self.with_spans = [sentence for sentence in sentences if set(sentence.tags) != {OUTSIDE}]
        self.without_spans = [sentence for sentence in sentences if set(sentence.tags) == {OUTSIDE}]
        if not self.with_spans:
            raise DataError("No span holds a visible character, so there is nothing to learn.")
        self.mentions: dict[str, list[Sentence]] = defaultdict(list)
        for words, tags in self.with_spans:
            for first, end, kind in find_mentions(tags):
                self.mentions[kind].append(Sentence(words[first:end], tags[first:end]))
        self.optimizer = AveragedAdam(network.trainable_variables, job.settings.learning_rate)
        signature = [network.signature(), *(tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 2, 1))]
        self.step = tf.function(self._step, input_signature=signature, autograph=False)

    def run(self, number: int, tuning: list[Sentence], label: Callable[[list[list[str]]], list[list[str]]]) -> None:
        """Leaves the network with the averaged weights of its best epoch: the last, where `tuning` has no spans.

        Args:
            number: Which of the tagger's networks this is. Each draws its own random numbers.
            tuning: The sentences on which each epoch is scored.
            label: Tags sentences with the network as it then stands.
        """
        weights = self.network.trainable_variables
        rng = np.random.default_rng([self.job.seed, number])
        gold = _mentions_in([tags for _, tags in tuning])
        best, best_epoch, best_f1 = [], 0, 0.0
        epochs = self.job.settings.epochs or (_MOST_EPOCHS if gold else _EPOCHS)
        for epoch in range(1, epochs + 1):
            started = time.perf_counter()
            loss = float(np.mean([self.step(*batch) for batch in self._batches(rng)]))
            if not np.isfinite(loss):
                raise DataError(f"The loss stopped being finite in epoch {epoch}. Use a lower --learning-rate.")
            averaged = [average.numpy() for average in self.optimizer.averages]
            f1 = None
            if gold:
                current = [weight.numpy() for weight in weights]
                _assign(weights, averaged)
                found = _mentions_in(label([words for words, _ in tuning]))
                f1 = Score.of(len(gold & found), len(gold), len(found)).f1
                _assign(weights, current)
            if f1 is None or f1 >= best_f1:
                best, best_epoch, best_f1 = averaged, epoch, f1 or 0.0
            self.job.on_epoch(TaggerEpoch(number, epoch, loss, f1, round(time.perf_counter() - started, 3)))
            if epoch - best_epoch >= _PATIENCE:
                break
        _assign(weights, best)

    def _batches(self, rng: np.random.Generator) -> Iterator[tuple[Words, np.ndarray, np.ndarray, np.ndarray]]:
        """Most sentences of a note have no span. An epoch draws only some of those."""
        chance, sentences = random.Random(int(rng.integers(2**63))), list[Sentence]()
        while len(sentences) < _FEWEST_SENTENCES:
            sentences += chance.sample(
                self.without_spans, min(len(self.without_spans), _EMPTY_PER_LABELLED * len(self.with_spans))
            )
            sentences += [self._swapped(sentence, chance) for sentence in self.with_spans]
        numbers = {tag: number for number, tag in enumerate(self.lexicon.names.tags)}
        order = np.argsort([len(words) * chance.uniform(0.7, 1.3) for words, _ in sentences])  # to pad little
        for first in rng.permutation(range(0, len(order), _BATCH_SIZE)):
            chosen = order[first : first + _BATCH_SIZE]
            words, rows = self.lexicon.describe([sentences[n].words for n in chosen])
            draws = rng.random((len(words["features"]), FEATURES + 1))
            word_kept, feature_kept = draws[:, :1] > _WORD_DROPOUT, draws[:, 1:] > _FEATURE_DROPOUT
            words["features"] *= word_kept & feature_kept
            tags = [numbers[tag] for n in chosen for tag in sentences[n].tags]
            lengths = np.array([len(sentences[n].words) for n in chosen], np.int32)
            yield words, padded(rows, lengths), padded(tags, lengths), lengths

    def _swapped(self, sentence: Sentence, chance: random.Random) -> Sentence:
        """Some spans give way to others of their type (Dai and Adel, 2020)."""
        words, tags = list(sentence.words), list(sentence.tags)
        for first, end, kind in reversed(find_mentions(tags)):
            if chance.random() < _SWAP:
                words[first:end], tags[first:end] = chance.choice(self.mentions[kind])
        return Sentence(words, tags)

    def _step(self, words: Tensors, rows: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            emissions = self.network.call(words, rows, lengths)
            loss = -tf.reduce_mean(self.network.labeller.crf.log_likelihood(emissions, tags, lengths))
        self.optimizer.apply(tape.gradient(loss, self.network.trainable_variables))
        return loss


def _assign(weights: list[Tensor], values: list[np.ndarray]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.assign(value)


def _mentions_in(labels: list[list[str]]) -> set[tuple[int, object]]:
    return {(number, mention) for number, tags in enumerate(labels) for mention in find_mentions(tags)}
