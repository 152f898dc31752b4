"""The BiLSTM-CRF of Lample et al. (2016), with the character convolution of Ma and Hovy (2016)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from keras_models.layers.cells import Cell, State, sigmoid
from keras_models.layers.fast_rnn import FastRNN
from keras_models.layers.operands import Kind, Operand, Tensor, Tensors
from keras_models.text.crf import CRF
from keras_models.text.lexicon import CHARACTERS, FEATURES, Lexicon

_FEATURE_SIZE, _LETTER_SIZE, _FILTERS = 64, 16, 48
_DROPOUT = 0.4


@keras.saving.register_keras_serializable("hetev")
class LSTMCell(Cell):
    """The usual LSTM, with the order of gates of keras.layers.LSTM."""

    state_count = 2
    blocks = 4

    def initial_bias(self, shape: tuple[int, int], dtype: str | None = None) -> Tensor:
        return ops.broadcast_to(ops.array([[0], [1], [0], [0]], dtype), shape)  # remember by default

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        z_input, z_forget, z_candidate, z_output = z
        c = sigmoid(z_forget) * state[1] + sigmoid(z_input) * ops.tanh(z_candidate)
        return sigmoid(z_output) * ops.tanh(c), c


class Labeller(keras.layers.Layer):
    """From a vector for each token to a score for each of its tags, and the CRF over those."""

    def __init__(self, dim: int, units: int, tags: Sequence[str], dropout: float = 0.0) -> None:
        super().__init__()
        self.readers = [FastRNN(LSTMCell(units), return_sequences=True) for _ in range(2)]
        self.dropout, self.crf = keras.layers.Dropout(dropout), CRF(tags)
        self.kernel = self.add_weight((2, units, len(tags)), keras.initializers.RandomNormal(0, 0.05), name="kernel")
        self.bias = self.add_weight((len(tags),), "zeros", name="bias")
        for layer in self.readers:
            layer.build((None, None, dim))
        self.crf.build()
        self.built = True

    def call(self, table: Tensor, rows: Tensor, lengths: Tensor, training: bool = False) -> Tensor:
        """Token `[b, t]` has the vector `table[rows[b, t]]`, which the loop fetches itself."""

        def backwards(sequences: Tensor) -> Tensor:
            return tf.reverse_sequence(sequences, lengths, seq_axis=1)

        def read(direction: int, rows: Tensor) -> Tensor:
            inputs = {"x": Operand(Kind.LOOKUP, table, rows)}
            states = self.readers[direction].run(_looked_up, inputs, lengths, {}, None, None, training)[1]
            flat = tf.reshape(self.dropout(states, training=training), [-1, self.kernel.shape[1]])
            return tf.reshape(flat @ self.kernel[direction], [tf.shape(rows)[0], -1, len(self.crf.tags)])

        return read(0, rows) + backwards(read(1, backwards(rows))) + self.bias


def _looked_up(inputs: Tensors) -> Tensor:
    return inputs["x"]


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
        shapes = {
            "words": [None, None],
            "lengths": [None],
            "features": [None, FEATURES],
            "characters": [None, CHARACTERS],
        }
        integers = {name: tf.TensorSpec(shape, tf.int32) for name, shape in shapes.items()}
        return integers | {"vectors": tf.TensorSpec([None, self.vector_size])}

    def call(self, batch: Tensors, training: bool = False) -> Tensor:
        """The `(batch, length, tags)` emissions."""
        words, lengths = batch["words"], batch["lengths"]
        table = tf.concat([batch["vectors"], self._summed(batch["features"]), self._spelt(batch["characters"])], 1)
        if training:  # each token gets a row, and so a dropout, of its own
            table = self.dropout(tf.gather(table, tf.reshape(words, [-1])), training=True)
            words = tf.reshape(tf.range(tf.size(words)), tf.shape(words))
        return self.labeller.call(table, words, lengths, training)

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
