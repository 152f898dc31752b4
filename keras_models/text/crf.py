"""The CRF layer."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from clinical_text.bio import OUTSIDE, may_follow
from clinical_text.tagging.viterbi import viterbi
from keras_models.layers.operands import Tensor
from keras_models.text import chain

FORBIDDEN = -1e9


@keras.saving.register_keras_serializable("hetev")
class CRF(keras.layers.Layer):
    """A linear-chain CRF over BIO tags, for sequences that are padded at the end.

    An `I-X` can follow only `B-X` or `I-X`, in training and in decoding. Other names of tags are unconstrained.
    Its loops run outside TensorFlow, on the CPU, so it cannot go inside `jit_compile=True`.

    Args:
        tags: The name of each tag.

    Call arguments:
        emissions: `(batch, length, tags)` scores.
        lengths: `(batch,)`. By default those of the Keras mask, else the whole length.

    Returns the best `(batch, length)` tags, and 0 for the padding.

    Example:

    >>> crf, emissions = CRF(["O", "B-Lab", "I-Lab"]), np.ones((8, 20, 3), "float32")
    >>> crf(emissions).shape, crf.log_likelihood(emissions, np.zeros((8, 20), int)).shape
    (TensorShape([8, 20]), TensorShape([8]))
    """

    def __init__(self, tags: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tags = list(tags)
        self.supports_masking = True
        edged = [*self.tags, OUTSIDE]  # a sequence starts and ends as if beside an O
        self._legal = np.array([[may_follow(previous, tag) for tag in edged] for previous in edged])

    def build(self, emissions_shape: tuple[Any, ...] | None = None) -> None:
        self.transitions = self.add_weight(self._legal.shape, "zeros", name="transitions")

    def moves(self) -> Tensor:
        """Scores from a row's tag to a column's. The last row is the start, and the last column the end."""
        if not self.built:
            self.build()
        return ops.where(self._legal, self.transitions, ops.cast(FORBIDDEN, self.compute_dtype))

    def call(self, emissions: Tensor, lengths: Tensor = None, mask: Tensor = None) -> Tensor:
        emissions, lengths = self._checked(emissions, lengths, mask)
        paths = tf.numpy_function(viterbi, [emissions, self.moves(), lengths], tf.int32, stateful=False)
        return tf.ensure_shape(paths, emissions.shape[:2])

    def log_likelihood(self, emissions: Tensor, tags: Tensor, lengths: Tensor = None, mask: Tensor = None) -> Tensor:
        """The `(batch,)` log-probabilities of `(batch, length)` tags."""
        emissions, lengths = self._checked(emissions, lengths, mask)
        tags = tf.reshape(tf.cast(tags, tf.int32), tf.shape(emissions)[:2])

        @tf.custom_gradient
        def scored(emissions: Tensor, moves: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
            results, d_emissions, d_moves = tf.numpy_function(
                chain.log_likelihood, [emissions, moves, tags, lengths], [emissions.dtype] * 3, stateful=False
            )

            def gradient(upstream: Tensor) -> list[Tensor]:
                weights = tf.reshape(upstream, [-1, 1, 1])
                d_all_moves = tf.ensure_shape(tf.reduce_sum(weights * d_moves, 0), moves.shape)
                return [tf.ensure_shape(weights * d_emissions, emissions.shape), d_all_moves]

            return tf.ensure_shape(results, emissions.shape[:1]), gradient

        return scored(emissions, self.moves())

    def _checked(self, emissions: Tensor, lengths: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        mask = getattr(emissions, "_keras_mask", None) if mask is None else mask
        emissions = tf.ensure_shape(tf.cast(emissions, self.compute_dtype), [None, None, len(self.tags)])
        if lengths is None:
            real = tf.ones(tf.shape(emissions)[:2], tf.int32) if mask is None else tf.cast(mask, tf.int32)
            tf.debugging.assert_less_equal(real[:, 1:], real[:, :-1], "Padding must come after a sequence.")
            lengths = tf.reduce_sum(real, 1)
        return emissions, tf.cast(lengths, tf.int32)

    def compute_output_spec(self, emissions: Tensor, lengths: Tensor = None, mask: Tensor = None) -> Tensor:
        return keras.KerasTensor(emissions.shape[:2], "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"tags": self.tags}
