"""The BiLSTM-CRF of Lample et al. (2016), with the character convolution of Ma and Hovy (2016)."""

from typing import Any

import keras
import tensorflow as tf

from keras_models.layers.operands import Tensor, Tensors
from keras_models.text.labeller import Labeller
from keras_models.text.lexicon import CHARACTERS, FEATURES, Lexicon

_FEATURE_SIZE, _LETTER_SIZE, _FILTERS = 64, 16, 48
_DROPOUT = 0.4


class Network(keras.layers.Layer):
    """A word is its fixed word2vec vector, the sum of its features' embeddings, and a convolution of its letters."""

    def __init__(self, lexicon: Lexicon, units: int) -> None:
        super().__init__()
        names, self.vector_size = lexicon.names, lexicon.matrix.shape[1]
        # From zero, so that a feature which training never meets says nothing.
        self.features = self.add_weight((len(names.features) + 1, _FEATURE_SIZE), "zeros", name="features")
        self.letters = self.add_weight(
            (len(names.characters) + 3, _LETTER_SIZE), keras.initializers.RandomNormal(0, 0.3)
        )
        self.filters = self.add_weight((3 * _LETTER_SIZE, _FILTERS), "glorot_uniform", name="filters")
        self.dropout = keras.layers.Dropout(_DROPOUT)
        self.labeller = Labeller(self.vector_size + _FEATURE_SIZE + _FILTERS, units, names.tags, _DROPOUT)
        self.built = True

    def signature(self) -> dict[str, Any]:
        """Of the description of distinct words."""
        return {
            "features": tf.TensorSpec([None, FEATURES], tf.int32),
            "characters": tf.TensorSpec([None, CHARACTERS], tf.int32),
            "vectors": tf.TensorSpec([None, self.vector_size]),
        }

    def embed(self, words: Tensors) -> Tensor:
        return tf.concat([words["vectors"], self._summed(words["features"]), self._spelt(words["characters"])], 1)

    def call(self, words: Tensors, rows: Tensor, lengths: Tensor) -> Tensor:
        """The `(batch, length, tags)` emissions of training, in which each token has a dropout of its own."""
        tokens = self.dropout(tf.gather(self.embed(words), tf.reshape(rows, [-1])), training=True)
        return self.labeller.call(tokens, tf.reshape(tf.range(tf.size(rows)), tf.shape(rows)), lengths)

    def _summed(self, features: Tensor) -> Tensor:
        present = tf.where(features > 0)
        found, words = tf.gather_nd(features, present), tf.shape(features)[0]
        return tf.sparse.segment_sum(tf.convert_to_tensor(self.features), found, present[:, 0], num_segments=words)

    def _spelt(self, characters: Tensor) -> Tensor:
        trigrams = tf.stack([characters[:, :-2], characters[:, 1:-1], characters[:, 2:]], -1)
        present = tf.where(trigrams[..., 2] > 0)
        windows = tf.gather(tf.convert_to_tensor(self.letters), tf.gather_nd(trigrams, present))
        responses = tf.reshape(windows, [-1, self.filters.shape[0]]) @ self.filters
        return tf.math.segment_max(responses, present[:, 0])
