"""The HE-LSTM, and what is left of it without one or both factors of its gate."""

import keras

from keras_models.layers.cells import Cell, HELSTMCell, PeepholeCell
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network

TIME_UNIT_HOURS = 3


@keras.saving.register_keras_serializable("hetev")
class HELSTM(Network):
    def make_cell(self) -> Cell:
        s = self.settings
        return HELSTMCell(s.units, s.filter_units, s.phase_gate, s.log_period_range, s.open_ratio)

    def assemble(self) -> int:
        self.rnn = self.recurrent(self.make_cell())
        return self.settings.units

    def represent(self, window: Tensors, training: bool) -> Tensor:
        state, _ = self.walk(self.rnn, window, training, time=window["hours"] / TIME_UNIT_HOURS)
        return state[0]


@keras.saving.register_keras_serializable("hetev")
class PhasedLSTM(HELSTM):
    def make_cell(self) -> Cell:
        s = self.settings
        return HELSTMCell(s.units, filter_units=0, log_period_range=s.log_period_range, open_ratio=s.open_ratio)


@keras.saving.register_keras_serializable("hetev")
class LSTM(HELSTM):
    def make_cell(self) -> Cell:
        return PeepholeCell(self.settings.units)
