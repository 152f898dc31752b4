"""Adam with a running average of the weights, compiled into one update."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from keras_models.layers.loop_choice import sees_gpu
from keras_models.layers.operands import Tensor


class AveragedAdam:
    """Adam that also keeps `averages` of the weights, over about the last quarter of the steps so far.

    Keras' own averaging spans a fixed number of steps, though early stopping leaves the length of a run unknown.

    Args:
        weights: The variables to move.
        learning_rate: Adam's.
    """

    def __init__(self, weights: Sequence[Tensor], learning_rate: float) -> None:
        self.weights = weights
        self.averages = [tf.Variable(weight.numpy()) for weight in weights]
        self._adam = keras.optimizers.Adam(learning_rate, beta_2=0.99, global_clipnorm=5.0)
        self._adam.build(weights)
        # Beside a GPU, XLA needs parts of CUDA that may be missing, and Apple's GPUs have no XLA.
        self._compiled = tf.function(self._update, jit_compile=not sees_gpu(), autograph=False)

    def apply(self, gradients: Sequence[Tensor]) -> None:
        """Takes one step, given a gradient for each weight."""
        self._compiled(list(map(tf.convert_to_tensor, gradients)))  # dense, so that one shape is compiled

    def _update(self, gradients: list[Tensor]) -> None:
        self._adam.apply(gradients)
        share = 4 / (tf.cast(self._adam.iterations, tf.float32) + 3)
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.assign_add(share * (weight - average))
