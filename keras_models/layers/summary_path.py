"""A way round the recurrent layer: a few small networks on per-type summaries."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from keras_models.layers.operands import Tensor
from tfrecords_spec.summaries import OF_TIMES, OF_VALUES, STATISTICS

MEMBERS, HIDDEN = 4, 32
_FEATURES = len(STATISTICS) + len(OF_VALUES) + 1
_GATE_SPEED = 20.0  # the gates learn this much faster than the kernels
_GATE_PENALTY = 0.02
_STATIC_WEIGHT = 3.0  # age and the category counts would otherwise drown among the statistics


class SummaryPath(keras.layers.Layer):
    """Takes the two arrays of `summarise` to each member's log-odds.

    Every value also enters as its distance from the usual, since both extremes tend to be bad. Gates on each type and
    each statistic, under an L1 penalty, shut out those that the task doesn't need.
    """

    def __init__(self, types: int, categories: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.types, self.categories = types, categories
        self.centre = self.add_weight((types, len(STATISTICS)), "zeros", trainable=False, name="centre")
        self.spread = self.add_weight((types, len(STATISTICS)), "ones", trainable=False, name="spread")
        self.share = self.add_weight((types, 1), "zeros", trainable=False, name="share")
        self.static_centre = self.add_weight((2 + categories,), "zeros", trainable=False, name="static_centre")
        self.type_gate = self.add_weight((types, 1), "zeros", name="type_gate")
        self.feature_gate = self.add_weight((_FEATURES,), "zeros", name="feature_gate")
        width, normal = types * _FEATURES + 2 + categories, keras.initializers.RandomNormal
        self.kernel = self.add_weight((width, MEMBERS * (HIDDEN + 1)), normal(0, 0.3 / width**0.5), name="kernel")
        self.bias = self.add_weight((MEMBERS, HIDDEN + 1), "zeros", name="bias")
        self.output_kernel = self.add_weight((MEMBERS, HIDDEN), normal(0, HIDDEN**-0.5), name="output_kernel")
        self.drop_types = keras.layers.Dropout(0.2, noise_shape=(None, None, 1))
        self.drop_features, self.drop_hidden = keras.layers.Dropout(0.5), keras.layers.Dropout(0.2)
        self.built = True

    def adapt(self, statistics: NDArray[np.float32], static: NDArray[np.float32]) -> None:
        """Fits the scaling to training samples."""
        known = np.ma.masked_invalid(statistics)
        self.centre.assign(known.mean(0).filled(0))
        self.spread.assign(known.std(0).filled(1) + 0.1)
        self.share.assign((statistics[..., :1] > 0).mean(0))
        self.static_centre.assign(np.ma.masked_invalid(static).mean(0).filled(0))

    def gates(self) -> tuple[Tensor, Tensor]:
        return ops.exp(_GATE_SPEED * self.type_gate), ops.exp(_GATE_SPEED * self.feature_gate)

    def penalty(self) -> Tensor:
        return _GATE_PENALTY * sum(ops.mean(gate) for gate in self.gates())

    def call(self, statistics: Tensor, static: Tensor, training: bool = False) -> Tensor:
        scores = _known(ops.clip((statistics - self.centre) / self.spread, -4, 4), statistics)
        values = statistics[..., len(OF_TIMES) :]
        distance = _known(ops.abs(scores[..., len(OF_TIMES) :]) - 0.8, values)  # 0.8 is the mean for a normal score
        present = ops.cast(statistics[..., :1] > 0, self.compute_dtype) - self.share
        type_gate, feature_gate = self.gates()
        features = ops.concatenate([scores, distance, present], axis=-1) * (type_gate * feature_gate)
        features = self.drop_features(self.drop_types(features, training=training), training=training)
        static = _STATIC_WEIGHT * _known(static - self.static_centre, static)
        flat = ops.concatenate([ops.reshape(features, (-1, self.types * _FEATURES)), static], axis=-1)
        # The order of a float32 product's sums depends on the batch's size, and would show in a prediction.
        precision = self.compute_dtype if training else "float64"
        z = ops.cast(ops.matmul(ops.cast(flat, precision), ops.cast(self.kernel, precision)), self.compute_dtype)
        z = ops.reshape(z, (-1, MEMBERS, HIDDEN + 1)) + self.bias
        hidden = self.drop_hidden(ops.relu(z[..., 1:]), training=training)
        return z[..., 0] + ops.sum(hidden * self.output_kernel, axis=-1)


def _known(result: Tensor, source: Tensor) -> Tensor:
    return ops.where(ops.isnan(source), 0.0, result)
