"""One LSTM that reads each type's events on their own, and the average of its last state for each type."""

import keras
import tensorflow as tf
from keras import ops

from keras_models.layers.cells import PeepholeCell, State
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network, reordered


@keras.saving.register_keras_serializable("hetev")
class RestartingCell(PeepholeCell):
    """Where `last` is 1, it adds h to a running total and starts afresh."""

    state_count = 3

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        h, c = super().advance(given, z, state, training)
        return h * (1 - given["last"]), c * (1 - given["last"]), state[2] + h * given["last"]


@keras.saving.register_keras_serializable("hetev")
class SharedLSTM(Network):
    def assemble(self) -> int:
        self.rnn = self.recurrent(RestartingCell(self.settings.units))
        return self.settings.units

    def represent(self, window: Tensors, training: bool) -> Tensor:
        by_type = reordered(window, tf.argsort(-window["type"], stable=True), window["length"])  # padding stays last
        following = ops.pad(by_type["type"][:, 1:], [[0, 0], [0, 1]])
        last = ops.cast(ops.not_equal(by_type["type"], following), self.compute_dtype)
        state, _ = self.walk(self.rnn, by_type, training, last=last)
        return state[2] / ops.sum(last, axis=1, keepdims=True)
