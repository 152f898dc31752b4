"""The Clockwork RNN of Koutník et al. (2014)."""

import keras
import numpy as np
from keras import ops

from keras_models.layers.cells import Cell, State
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network
from keras_models.settings import FORWARD_NETWORK

MODULES = 8


@keras.saving.register_keras_serializable("hetev")
class ClockworkCell(Cell):
    """Module k steps when `time`, the count of earlier events, is a multiple of 2^k. It hears slower modules only."""

    @property
    def module(self) -> np.ndarray:
        return np.arange(self.units) * MODULES // self.units

    def matrix(self) -> Tensor:
        heard = ops.cast(self.module[:, None] >= self.module, self.compute_dtype)
        return ops.concatenate([self.kernel, self.recurrent_kernel * heard])

    def unit_weights(self) -> Tensors:
        return super().unit_weights() | {"rate": ops.cast(0.5**self.module, self.compute_dtype)}

    def advance(self, given: Tensors, z: State, state: State, training: bool) -> State:
        ticks = given["time"] * given["rate"]
        return (ops.where(ops.floor(ticks) < ticks, state[0], ops.tanh(z[0])),)


@keras.saving.register_keras_serializable("hetev")
class Clockwork(Network):
    setting_names = FORWARD_NETWORK

    def assemble(self) -> int:
        self.rnn = self.recurrent(ClockworkCell(self.settings.units))
        return self.settings.units

    def represent(self, batch: Tensors, training: bool) -> Tensor:
        position = ops.cumsum(ops.ones_like(batch["hours"]), axis=1) - 1
        return self.last_outputs(self.rnn, batch, training, time=position)
