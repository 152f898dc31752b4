"""The layers of the default preset that take summaries and states to log-odds."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from keras_models.layers.operands import Tensor
from tfrecords_spec.summaries import VISIT_HOURS, Columns

TWO_SIDED = ("first", "last", "mean", "recent mean")
"""They also enter as their distance from the usual, since both extremes tend to be bad."""
STATISTICS = (*TWO_SIDED, "count", "recent count", "hours since last", "min", "max", "surprise", "recent spread")
MEMBERS, HIDDEN = 4, 32

_SINCE_LAST = STATISTICS.index("hours since last")
_MEAN_DISTANCE = 0.8  # of a normal score from 0
_CLOCK_STEPS = np.arange(3, 27, dtype=np.float32)  # in thirds of a doubling, from 1 hour to 3 weeks
_PATIENT_WEIGHT = 2.5  # age and the like would otherwise drown among the types' statistics
_GATE_SPEED = 20.0  # the gates learn this much faster than the kernels


class Features(NamedTuple):
    of_patient: Tensor  # (samples, patient_width)
    of_types: Tensor  # (samples, types, type_width)


class SummaryScaling(keras.layers.Layer):
    """Takes a table of summaries to `Features`, centred on the training samples, with 0 for what is unknown."""

    def __init__(self, columns: Columns, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.leading, self.types = columns.leading, len(columns.types)
        self.patient_width = columns.leading + len(_CLOCK_STEPS)
        self.type_width = len(STATISTICS) + len(TWO_SIDED) + 1
        self.patient_centre = self.add_weight((self.patient_width,), "zeros", trainable=False, name="patient_centre")
        self.centre = self.add_weight((self.types * len(STATISTICS),), "zeros", trainable=False, name="centre")
        self.spread = self.add_weight((self.types * len(STATISTICS),), "ones", trainable=False, name="spread")
        self.share = self.add_weight((self.types,), "zeros", trainable=False, name="share")
        self.built = True

    def adapt(self, table: NDArray[np.float32]) -> None:
        """Fits the scaling to the summaries of training samples."""
        of_patient = np.ma.masked_invalid(ops.convert_to_numpy(self._of_patient(table)))
        of_types = np.ma.masked_invalid(table[:, self.leading :])
        self.patient_centre.assign(of_patient.mean(0).filled(0))
        self.centre.assign(of_types.mean(0).filled(0))
        self.spread.assign(of_types.std(0).filled(1) + 0.1)
        self.share.assign(of_types[:, _SINCE_LAST :: len(STATISTICS)].count(0) / len(table))

    def call(self, table: Tensor) -> Features:
        of_patient = self._of_patient(table)
        of_patient = ops.where(ops.isnan(of_patient), 0.0, _PATIENT_WEIGHT * (of_patient - self.patient_centre))

        statistics = table[:, self.leading :]
        shape = (ops.shape(table)[0], self.types, len(STATISTICS))
        unknown = ops.reshape(ops.isnan(statistics), shape)
        scores = ops.reshape(ops.clip((statistics - self.centre) / self.spread, -4, 4), shape)
        distances = ops.abs(scores[..., : len(TWO_SIDED)]) - _MEAN_DISTANCE
        present = ops.cast(ops.logical_not(unknown[..., _SINCE_LAST]), self.compute_dtype) - self.share
        of_types = [
            ops.where(unknown, 0.0, scores),
            ops.where(unknown[..., : len(TWO_SIDED)], 0.0, distances),
            present[..., None],
        ]
        return Features(of_patient, ops.concatenate(of_types, axis=-1))

    def _of_patient(self, table: Tensor) -> Tensor:
        """The time into the visit also enters as a staircase, since risk can change sharply with it."""
        doublings = table[:, VISIT_HOURS : VISIT_HOURS + 1] / np.log(2).item()
        staircase = ops.clip(3 * doublings - _CLOCK_STEPS, 0, 1)
        return ops.concatenate([table[:, : self.leading], staircase], axis=-1)


class Readout(keras.layers.Layer):
    """A few small networks side by side. Takes `(samples, width)` to each one's log-odds, `(samples, MEMBERS)`.

    Each is a linear model plus one hidden layer.
    """

    def __init__(self, width: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        normal = keras.initializers.RandomNormal
        self.kernel = self.add_weight((width, MEMBERS * (1 + HIDDEN)), normal(0, 0.3 / width**0.5), name="kernel")
        self.hidden_bias = self.add_weight((MEMBERS * HIDDEN,), "zeros", name="hidden_bias")
        self.output_kernel = self.add_weight((MEMBERS * HIDDEN,), normal(0, HIDDEN**-0.5), name="output_kernel")
        self.bias = self.add_weight((MEMBERS,), "zeros", name="bias")
        self.dropout = keras.layers.Dropout(dropout)
        self.built = True

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        z = ops.matmul(inputs, self.kernel)
        linear, hidden = z[:, :MEMBERS], z[:, MEMBERS:]
        hidden = self.dropout(ops.relu(hidden + self.hidden_bias), training=training)
        from_hidden = ops.sum(ops.reshape(hidden * self.output_kernel, (-1, MEMBERS, HIDDEN)), axis=-1)
        return linear + from_hidden + self.bias


class SummaryPath(keras.layers.Layer):
    """A way round the recurrent layer: takes the two parts of `Features` to each member's log-odds.

    Gates on each type and each statistic, under an L1 penalty, shut out those that the task doesn't need.
    """

    def __init__(self, scaling: SummaryScaling, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.flat_width = scaling.types * scaling.type_width
        self.type_gate = self.add_weight((scaling.types, 1), "zeros", name="type_gate")
        self.feature_gate = self.add_weight((scaling.type_width,), "zeros", name="feature_gate")
        self.drop_types = keras.layers.Dropout(dropout / 2, noise_shape=(None, None, 1))
        self.drop_features = keras.layers.Dropout(dropout)
        self.readout = Readout(self.flat_width + scaling.patient_width, dropout)
        self.built = True

    def gates(self) -> tuple[Tensor, Tensor]:
        return ops.exp(_GATE_SPEED * self.type_gate), ops.exp(_GATE_SPEED * self.feature_gate)

    def penalty(self) -> Tensor:
        type_gate, feature_gate = self.gates()
        return ops.mean(type_gate) + ops.mean(feature_gate)

    def call(self, of_patient: Tensor, of_types: Tensor, training: bool = False) -> Tensor:
        type_gate, feature_gate = self.gates()
        flat = ops.reshape(self.drop_types(of_types, training=training), (-1, self.flat_width))
        flat = self.drop_features(flat, training=training) * ops.reshape(type_gate * feature_gate, (-1,))
        return self.readout(ops.concatenate([flat, of_patient], axis=-1), training=training)
