"""bilstm-crf: a few networks that vote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import keras
import numpy as np

from clinical_text.bio import OUTSIDE
from clinical_text.tagging.base import Tagger, TaggerJob, TaggerSettings
from clinical_text.tagging.folds import assign_folds, group_names
from clinical_text.tagging.passages import Passage, Sentence, labelled_sentences
from clinical_text.tagging.viterbi import best_labels
from hetev_core.folders import replacing
from keras_models.text.lexicon import Lexicon, padded
from keras_models.text.network import Network
from keras_models.text.trainer import Trainer

_TUNING_FOLDS, _FEWEST_TUNING_SPANS = 10, 200
_PART_TOKENS, _BATCH_TOKENS = 100_000, 4096  # the words of a part are embedded together


class BiLSTMCRF(Tagger):
    """Each network stops early on a different tenth of the documents, so that between them they learn from all.

    Where a tenth holds too few spans to tell one epoch from another, each learns from all, for every epoch.
    """

    uses_one_core = False

    def __init__(self, settings: TaggerSettings, lexicon: Lexicon, networks: Sequence[Network]) -> None:
        self.settings, self.lexicon, self.networks = settings, lexicon, networks

    @classmethod
    def learn(cls, job: TaggerJob, folder: Path) -> Self:
        settings, by_document = job.settings, [labelled_sentences([document]) for document in job.documents]
        types = sorted({span.type for document in job.documents for span in document.spans})
        tags = [OUTSIDE, *(f"{place}-{kind}" for kind in types for place in "BI")]
        words = (word for sentences in by_document for sentence in sentences for word in sentence.words)
        lexicon = Lexicon.fit(words, tags, job.words)
        lexicon.save(folder)
        folds = assign_folds(group_names(job.documents), _TUNING_FOLDS, job.seed)
        annotated = {fold for fold, document in zip(folds, job.documents, strict=True) if document.spans}
        spans = sum(len(document.spans) for document in job.documents)
        large = len(annotated) == _TUNING_FOLDS and spans >= _TUNING_FOLDS * _FEWEST_TUNING_SPANS
        networks = []
        for number, file in enumerate(_files(folder, settings), 1):
            keras.utils.set_random_seed(int(np.random.default_rng([job.seed, number]).integers(2**31)))
            network = Network(lexicon, settings.units)
            networks.append(network)
            if file.exists():  # from before an interruption
                _load(network, file)
                continue
            tuning_fold = number % _TUNING_FOLDS if large else None
            train, tuning = list[Sentence](), list[Sentence]()
            for fold, sentences in zip(folds, by_document, strict=True):
                (tuning if fold == tuning_fold else train).extend(sentences)
            alone = cls(settings, lexicon, [network])
            Trainer(network, lexicon, job, train).run(number, tuning, label=alone._decode)
            with replacing(file) as draft, draft.open("wb") as opened:
                np.savez(opened, *(weight.numpy() for weight in network.trainable_variables))
        return cls(settings, lexicon, networks)

    @classmethod
    def restore(cls, folder: Path, settings: TaggerSettings) -> Self:
        lexicon = Lexicon.load(folder)
        return cls(settings, lexicon, [_load(Network(lexicon, settings.units), f) for f in _files(folder, settings)])

    def label(self, passages: Sequence[Passage]) -> list[list[str]]:
        return self._decode([words for passage in passages for words in passage.sentences()])

    def _decode(self, sentences: list[list[str]]) -> list[list[str]]:
        """The best path under the product of the networks' distributions."""
        names, labels = self.lexicon.names.tags, [list[str]() for _ in sentences]
        sizes = np.array(list(map(len, sentences)), np.int32)
        moves = np.sum([network.labeller.crf.moves().numpy() for network in self.networks], axis=0)
        for part in _split_by_tokens(np.argsort(sizes, kind="stable"), sizes, _PART_TOKENS):
            words, tokens = self.lexicon.describe([sentences[n] for n in part])
            readers = [network.labeller.reader(network.embed(words)) for network in self.networks]
            for batch in _split_by_tokens(part, sizes, _BATCH_TOKENS):
                lengths = sizes[batch]
                own, tokens = np.split(tokens, [lengths.sum()])
                rows = padded(own, lengths)
                paths = best_labels(names, np.sum([read(rows, lengths) for read in readers], axis=0), moves, lengths)
                for n, path in zip(batch.tolist(), paths, strict=True):
                    labels[n] = path
        return labels


def _split_by_tokens(order: np.ndarray, sizes: np.ndarray, tokens: int) -> list[np.ndarray]:
    """The sentences in `order`, cut into pieces of about that many tokens."""
    cuts = np.flatnonzero(np.diff(sizes[order].cumsum() // tokens)) + 1
    return np.split(order, cuts) if len(order) else []


def _files(folder: Path, settings: TaggerSettings) -> list[Path]:
    return [folder / f"network-{number}.npz" for number in range(1, settings.networks + 1)]


def _load(network: Network, file: Path) -> Network:
    with np.load(file) as stored:
        for weight, value in zip(network.trainable_variables, stored.values(), strict=True):
            weight.assign(value)
    return network
