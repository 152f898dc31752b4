"""One LSTM for each of the commonest types, and the average of their last states."""

import keras
import tensorflow as tf
from keras import ops

from keras_models.layers.cells import PeepholeCell
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network, reordered

TYPES = 25
"""Age, sex, and the types that most training patients have."""


@keras.saving.register_keras_serializable("hetev")
class IndependentLSTM(Network):
    def assemble(self) -> int:
        count = min(TYPES, self.embedding.types - 1)
        self.rnns = [self.recurrent(PeepholeCell(self.settings.units)) for _ in range(count)]
        return self.settings.units

    def represent(self, window: Tensors, training: bool) -> Tensor:
        states = []
        for event_type, rnn in enumerate(self.rnns, 1):
            matches = ops.equal(window["type"], event_type)
            length = ops.count_nonzero(matches, axis=1)
            positions = tf.RaggedTensor.from_row_lengths(tf.where(matches)[:, 1], length, validate=False).to_tensor()
            states.append(self.walk(rnn, reordered(window, positions, length), training)[0][0])
        return ops.mean(ops.stack(states), axis=0)
