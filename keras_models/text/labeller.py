"""The top of the BiLSTM-CRF: from a vector for each token to a score for each of its tags."""

import functools
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_models.layers import portable
from keras_models.layers.cells import LSTMCell
from keras_models.layers.loop_choice import runs_natively
from keras_models.layers.operands import Kind, Operand, Tensor
from keras_models.text import native_bilstm
from keras_models.text.crf import CRF


class Labeller(keras.layers.Layer):
    """A BiLSTM, a score for each tag (the emissions), and the `crf` that reads those.

    Args:
        dim: The width of a token's vector.
        units: The size of each direction's state.
        tags: The name of each tag.
        dropout: The share of the BiLSTM's outputs that training drops.
    """

    def __init__(self, dim: int, units: int, tags: Sequence[str], dropout: float = 0.0) -> None:
        super().__init__()
        self.dim, self.units = dim, units
        # Stored taggers list their weights in the order in which these are made.
        self.cells = [LSTMCell(units), LSTMCell(units)]  # forwards and backwards
        self.dropout = keras.layers.Dropout(dropout)
        self.crf = CRF(tags)
        self.kernel = self.add_weight((2, units, len(tags)), keras.initializers.RandomNormal(0, 0.05), name="kernel")
        self.bias = self.add_weight((len(tags),), "zeros", name="bias")
        for cell in self.cells:
            cell.build((None, 2 * dim + 1))
        self.crf.build()
        self.built = True

    def call(self, table: Tensor, rows: Tensor, lengths: Tensor) -> Tensor:
        """The `(batch, length, tags)` emissions of training, with dropout.

        Args:
            table: `(vectors, dim)`. Token `[b, t]` has the vector `table[rows[b, t]]`.
            rows: `(batch, length)`, padded at the end.
            lengths: `(batch,)`, how many tokens of each sentence are real.
        """
        sentences = {"rows": rows, "lengths": lengths}
        if self.dropout.rate:
            sentences["kept"] = self.dropout(tf.ones([2, *tf.unstack(tf.shape(rows)), self.units]), training=True)
        if runs_natively(native_bilstm.training_recurrence(self.cells[0])):
            return native_bilstm.scores(self.cells, self.kernel, table, sentences) + self.bias
        return self._portable_emissions(table, **sentences)

    def reader(self, table: Tensor) -> native_bilstm.Reader:
        """A function from `rows` and `lengths` to the emissions of tagging, in NumPy. Use it before weights change."""
        if runs_natively(native_bilstm.tagging_recurrence(self.cells[0])):
            return native_bilstm.reader(self.cells, self.kernel.numpy(), self.bias.numpy(), table)
        table = tf.convert_to_tensor(table)
        return lambda rows, lengths: self._traced(table, tf.cast(rows, tf.int32), tf.cast(lengths, tf.int32)).numpy()

    def _portable_emissions(self, table: Tensor, rows: Tensor, lengths: Tensor, kept: Tensor = None) -> Tensor:
        def as_read_by(side: int, sequences: Tensor) -> Tensor:
            return sequences if side == 0 else tf.reverse_sequence(sequences, lengths, seq_axis=1)

        emissions = self.bias
        for side, cell in enumerate(self.cells):
            operands = {name: Operand(Kind.SHARED, vector) for name, vector in cell.unit_weights().items()}
            operands["x"] = Operand(Kind.LOOKUP, table, as_read_by(side, rows))
            _, states = portable.run(native_bilstm.training_recurrence(cell), operands, cell.matrix(), lengths)
            if kept is not None:
                states *= kept[side]
            emissions = emissions + as_read_by(side, states @ self.kernel[side])
        return emissions

    @functools.cached_property
    def _traced(self) -> Any:
        """`_portable_emissions` as one graph for all sizes."""
        table = tf.TensorSpec([None, self.dim])
        rows, lengths = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)
        return tf.function(self._portable_emissions, autograph=False).get_concrete_function(table, rows, lengths)
