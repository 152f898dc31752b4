"""The native loop as a differentiable TensorFlow operation."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_models.layers.operands import Kind, Operands, Tensor, Tensors
from keras_models.native import launch
from keras_models.native.loop import Loop

_compiled = functools.lru_cache(maxsize=64)(lambda loop: loop)  # an equal Loop already holds its kernels


def run(loop: Loop, operands: Operands, matrix: Tensor, lengths: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
    """The `(batch, states, units)` final states, and the outputs, which are 0 past a sequence's end."""
    loop = _compiled(loop)
    values = {f"{name}.values": operand.values for name, operand in operands.items()} | {"matrix": matrix}
    integers = {f"{name}.index": operand.index for name, operand in operands.items() if operand.kind is Kind.LOOKUP}
    given = {name: tf.cast(tensor, tf.float32) for name, tensor in values.items()}
    given |= {name: tf.cast(i, tf.int64) for name, i in (integers | {"lengths": lengths, "length": length}).items()}
    learned = ["matrix", *(f"{name}.values" for name, operand in operands.items() if operand.kind is not Kind.SCALAR)]

    @tf.custom_gradient
    def recurrence(*weights: Tensor) -> tuple[list[Tensor], Callable[..., list[Tensor]]]:
        inputs = given | dict(zip(learned, weights, strict=True))

        def forward(keep_trace: bool) -> list[Tensor]:
            run_forward = functools.partial(launch.forward, loop, keep_trace=keep_trace)
            return on_arrays(run_forward, inputs, ["final", "outputs", "trace"])

        final, outputs, trace = forward(keep_trace=loop.training)
        final.set_shape([lengths.shape[0], loop.state_count, loop.units])
        outputs.set_shape([lengths.shape[0], None, loop.units])

        def gradient(d_final: Tensor, d_outputs: Tensor) -> list[Tensor]:
            kept = trace if loop.training else forward(keep_trace=True)[2]
            upstream = {"trace": kept, "d_final": d_final, "d_outputs": d_outputs}
            found = on_arrays(functools.partial(launch.backward, loop), inputs | upstream, learned)
            return [tf.ensure_shape(d, weight.shape) for d, weight in zip(found, weights, strict=True)]

        return [final, outputs], gradient

    final, outputs = recurrence(*(given[name] for name in learned))
    return final, outputs


def on_arrays(function: Callable[[launch.Arrays], launch.Arrays], inputs: Tensors, wanted: Sequence[str]) -> Any:
    """Like tf.numpy_function, which would copy every array on the way in and out."""

    def eagerly(*tensors: Tensor) -> list[Tensor]:
        arrays = function({name: np.asarray(memoryview(t)) for name, t in zip(inputs, tensors, strict=True)})
        return [tf.experimental.dlpack.from_dlpack(arrays[name].__dlpack__()) for name in wanted]

    tensors = [tf.stop_gradient(tensor) for tensor in inputs.values()]
    if tf.executing_eagerly():
        return eagerly(*tensors)
    return tf.py_function(tf.autograph.experimental.do_not_convert(eagerly), tensors, [tf.float32] * len(wanted))
