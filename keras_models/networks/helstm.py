"""The HE-LSTM, and what is left of it without one or both factors of its gate."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_models import settings as names
from keras_models.layers.cells import HELSTMCell, PeepholeCell, State
from keras_models.layers.operands import Tensor, Tensors
from keras_models.networks.base import Network
from keras_models.training.augmentation import forecasts
from tfrecords_spec.batch import Packed
from tfrecords_spec.encoding import FIRST_TYPE
from tfrecords_spec.windows import DEMOGRAPHICS

TIME_UNIT_HOURS = 3
_FORECAST_CUTS, _FORECAST_TYPES = 12, 64


@keras.saving.register_keras_serializable("hetev")
class HELSTM(Network):
    setting_names: tuple[str, ...] = names.HELSTM

    def make_cell(self) -> PeepholeCell:
        s = self.settings
        return HELSTMCell(s.units, s.filter_units, s.phase_gate, s.log_period_range, s.open_ratio)

    def assemble(self) -> int:
        settings = self.settings
        self.rnn = self.recurrent(self.make_cell(), return_sequences=settings.pooling or settings.forecast_weight > 0)
        width = settings.units * (1 + settings.pooling)
        if settings.forecast_weight:
            self.forecast_types = min(_FORECAST_TYPES, self.embedding.types - FIRST_TYPE)
            self.forecast = keras.layers.Dense(2 * self.forecast_types, kernel_initializer="random_normal")
            self.forecast.build((None, None, width))
        return width

    def extra_targets(self, windows: Packed, kept: Any, rng: np.random.Generator) -> dict[str, Any]:
        if not self.settings.forecast_weight:
            return {}
        before, targets = forecasts(windows, kept, _FORECAST_CUTS, self.forecast_types, rng)
        return {"cuts": before + DEMOGRAPHICS, "forecasts": targets}

    def represent(self, window: Tensors, training: bool) -> Tensor:
        state, outputs = self._walk(window, training)
        if not self.settings.pooling:
            return state[0]
        # Outputs past the end are 0. Unlike `_read`, a segment sum comes out the same however long the padding is.
        size, length, units = ops.shape(outputs)
        total = ops.segment_sum(ops.reshape(outputs, (-1, units)), ops.arange(size * length) // length, size)
        return ops.concatenate([state[0], total / ops.cast(window["length"][:, None], total.dtype)], axis=-1)

    def represent_with_loss(self, window: Tensors) -> tuple[Tensor, Tensor]:
        if not self.settings.forecast_weight:
            return super().represent_with_loss(window)
        cuts = ops.concatenate([window["length"][:, None], window["cuts"]], axis=1)
        readings = self._read(self._walk(window, training=True)[1], cuts)
        known = ops.logical_not(ops.isnan(window["forecasts"]))
        errors = ops.where(known, self.forecast(readings[:, 1:]) - window["forecasts"], 0.0)
        count = ops.maximum(ops.sum(ops.cast(known, errors.dtype)), 1)
        return readings[:, 0], self.settings.forecast_weight * ops.sum(errors**2) / count

    def describe_gate(self) -> dict[str, Any]:
        """The learned rhythm of each unit, and as `filter` how far it opens to each type."""
        cell = self.rnn.cell
        found = {name: table.numpy() for name, table in cell.type_weights(self.embedding.type_vectors).items()}
        if isinstance(cell, HELSTMCell) and cell.phase_gate:
            period, ratio = (vector.numpy() for vector in cell.rhythm())
            found |= {"periods_hours": (period * TIME_UNIT_HOURS).tolist(), "open_ratios": ratio.tolist()}
        return found

    def _walk(self, window: Tensors, training: bool) -> tuple[State, Tensor]:
        return self.walk(self.rnn, window, training, time=window["hours"] / TIME_UNIT_HOURS)

    def _read(self, outputs: Tensor, lengths: Tensor) -> Tensor:
        """For `(batch, n)` lengths, the state after that many events, and with pooling the mean state until then."""
        position, lengths = ops.arange(ops.shape(outputs)[1]), lengths[..., None]
        weights = [ops.cast(ops.equal(position, lengths - 1), outputs.dtype)]
        if self.settings.pooling:
            weights.append(ops.cast(position < lengths, outputs.dtype) / ops.cast(lengths, outputs.dtype))
        return ops.concatenate(ops.split(ops.matmul(ops.concatenate(weights, 1), outputs), len(weights), 1), -1)


@keras.saving.register_keras_serializable("hetev")
class PhasedLSTM(HELSTM):
    setting_names = names.PHASED_LSTM

    def make_cell(self) -> PeepholeCell:
        s = self.settings
        return HELSTMCell(s.units, filter_units=0, log_period_range=s.log_period_range, open_ratio=s.open_ratio)


@keras.saving.register_keras_serializable("hetev")
class LSTM(HELSTM):
    setting_names = names.LSTM

    def make_cell(self) -> PeepholeCell:
        return PeepholeCell(self.settings.units)
