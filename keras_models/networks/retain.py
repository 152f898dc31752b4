"""RETAIN, of Choi et al. (2016): two GRUs read the events backwards, and weigh their embeddings."""

import keras
import numpy as np
from keras import ops

from keras_models.layers.cells import Cell, State, blend, sigmoid
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network, reordered


@keras.saving.register_keras_serializable("hetev")
class GRUCell(Cell):
    """The slices of z are the reset gate, the update gate, and the candidate's terms from x and from h."""

    blocks = 4

    def matrix(self) -> Tensor:
        from_x, from_h = (
            ops.cast(np.repeat(used, self.units), self.compute_dtype) for used in ([1, 1, 1, 0], [1, 1, 0, 1])
        )
        return ops.concatenate([self.kernel * from_x, self.recurrent_kernel * from_h])

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        z_reset, z_update, from_x, from_h = z
        return (blend(sigmoid(z_update), ops.tanh(from_x + sigmoid(z_reset) * from_h), state[0]),)


@keras.saving.register_keras_serializable("hetev")
class Retain(Network):
    def assemble(self) -> int:
        units, dim = self.settings.units, self.settings.embedding
        self.alpha_rnn, self.beta_rnn = (self.recurrent(GRUCell(units), return_sequences=True) for _ in range(2))
        self.alpha, self.beta = keras.layers.Dense(1), keras.layers.Dense(dim, "tanh")
        for layer in self.alpha, self.beta:
            layer.build((None, None, units))
        return dim

    def represent(self, window: Tensors, training: bool) -> Tensor:
        positions = window["length"][:, None] - 1 - ops.arange(ops.shape(window["type"])[1])
        backwards = reordered(window, ops.maximum(positions, 0), window["length"])
        scores = self.alpha(self.walk(self.alpha_rnn, backwards, training)[1])[..., 0]
        # In float64, so that the length of the padding cannot show in the sums.
        alpha = ops.softmax(ops.cast(ops.where(positions >= 0, scores, -np.inf), "float64"))
        beta = self.beta(self.walk(self.beta_rnn, backwards, training)[1])
        return ops.einsum("bt,btd->bd", alpha, ops.cast(beta * self.embedding(backwards), "float64"))
