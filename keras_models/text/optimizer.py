"""Adam with a running average of the weights, compiled into one update."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from keras_models.layers.operands import Tensor


class AveragedAdam:
    def __init__(self, weights: Sequence[Tensor], learning_rate: float) -> None:
        self.weights, self.averages = weights, [tf.Variable(weight.numpy()) for weight in weights]
        self._adam = keras.optimizers.Adam(learning_rate, beta_2=0.99, global_clipnorm=5.0)
        self._adam.build(weights)
        self._compiled = tf.function(self._update, jit_compile=True, autograph=False)

    def apply(self, gradients: Sequence[Tensor]) -> None:
        self._compiled(list(map(tf.convert_to_tensor, gradients)))  # dense, so that one shape is compiled

    def _update(self, gradients: list[Tensor]) -> None:
        self._adam.apply(gradients)
        share = 4 / (tf.cast(self._adam.iterations, tf.float32) + 3)  # so it spans about the last quarter of the steps
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.assign_add(share * (weight - average))
