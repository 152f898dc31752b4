"""The HE-LSTM, and what is left of it without one or both factors of its gate."""

from typing import Any

import keras

from keras_models import settings as names
from keras_models.layers.cells import Cell, HELSTMCell, PeepholeCell
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network

TIME_UNIT_HOURS = 3


@keras.saving.register_keras_serializable("hetev")
class LSTM(Network):
    """Runs one cell forwards over the events. To try a cell of your own, subclass this and write `make_cell`."""

    setting_names: tuple[str, ...] = names.FORWARD_NETWORK

    def make_cell(self) -> Cell:
        return PeepholeCell(self.settings.units)

    def assemble(self) -> int:
        self.rnn = self.recurrent(self.make_cell())
        return self.rnn.cell.units

    def represent(self, batch: Tensors, training: bool) -> Tensor:
        return self.last_outputs(self.rnn, batch, training, time=batch["hours"] / TIME_UNIT_HOURS)

    def describe_gate(self) -> dict[str, Any]:
        """The learned rhythm of each unit, and as `filter` how far it opens to each type."""
        cell = self.rnn.cell
        if not isinstance(cell, HELSTMCell):
            return {}
        found = {name: table.numpy() for name, table in cell.type_weights(self.embedding.type_vectors).items()}
        if cell.phase_gate:
            period, ratio = (vector.numpy() for vector in cell.rhythm())
            found |= {"periods_hours": (period * TIME_UNIT_HOURS).tolist(), "open_ratios": ratio.tolist()}
        return found


@keras.saving.register_keras_serializable("hetev")
class PhasedLSTM(LSTM):
    setting_names = names.PHASED_LSTM

    def make_cell(self) -> Cell:
        settings = self.settings
        return HELSTMCell(
            settings.units, filter_units=0, log_period_range=settings.log_period_range, open_ratio=settings.open_ratio
        )


@keras.saving.register_keras_serializable("hetev")
class HELSTM(LSTM):
    setting_names = names.HELSTM

    def make_cell(self) -> Cell:
        settings = self.settings
        return HELSTMCell(
            settings.units, settings.filter_units, settings.phase_gate, settings.log_period_range, settings.open_ratio
        )
