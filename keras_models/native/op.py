"""The native loop as a differentiable TensorFlow operation."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_models.layers.cells import State
from keras_models.layers.loop_choice import forced_loop
from keras_models.layers.operands import Kind, Operands, Tensor, Tensors, event_count
from keras_models.layers.recurrence import Outputs, Recurrence
from keras_models.native import check, launch
from keras_models.native.loop import loop_for


def run(
    recurrence: Recurrence,
    operands: Operands,
    matrix: Tensor,
    lengths: Tensor,
    initial_state: Sequence[Tensor] | None = None,
    at: Tensor = None,
) -> tuple[State, Tensor]:
    """Takes and returns what `keras_models.layers.portable.run` does."""
    loop = loop_for(recurrence)
    given = _named_tensors(operands, matrix, lengths, initial_state)
    if recurrence.outputs is Outputs.CHOSEN:
        given["at"], repeats = tf.unique(tf.cast(at, tf.int64))
    learned = launch.learned_names(recurrence, given)

    @tf.custom_gradient
    def walk(*weights: Tensor) -> tuple[list[Tensor], Callable[..., list[Tensor]]]:
        inputs = given | dict(zip(learned, weights, strict=True))

        def forward(keep_trace: bool) -> Tensors:
            run_forward = functools.partial(launch.forward, loop, keep_trace=keep_trace)
            return on_arrays(run_forward, inputs, ["final", "outputs", "trace"])

        def gradient(d_final: Tensor, d_outputs: Tensor) -> list[Tensor]:
            known = inputs | {"d_final": d_final, "d_outputs": tf.convert_to_tensor(d_outputs)}
            # Outside training gradients are rare, so only now is the backward pass checked, and the trace kept.
            if recurrence.training or forced_loop() == "native" or check.passes(recurrence, gradients=True):
                trace = (results if recurrence.training else forward(keep_trace=True))["trace"]
                found = on_arrays(functools.partial(launch.backward, loop), known | {"trace": trace}, learned)
            else:
                found = check.portable_results(recurrence, known, gradients=True)
            return [tf.ensure_shape(found[name], inputs[name].shape) for name in learned]

        results = forward(keep_trace=recurrence.training)
        batch = given["lengths"].shape[0]
        results["final"].set_shape([batch, loop.state_count, loop.units])
        results["outputs"].set_shape(
            [batch, None, loop.units] if recurrence.outputs is Outputs.ALL else [None, loop.units]
        )
        return [results["final"], results["outputs"]], gradient

    final, outputs = walk(*(given[name] for name in learned))
    if recurrence.outputs is Outputs.CHOSEN:
        outputs = tf.gather(outputs, repeats)
    return tuple(tf.unstack(final, axis=1)), None if recurrence.outputs is Outputs.NONE else outputs


def _named_tensors(
    operands: Operands, matrix: Tensor, lengths: Tensor, initial_state: Sequence[Tensor] | None
) -> Tensors:
    """Under the names, and of the types, that `launch.forward` takes."""
    floats = {"matrix": matrix}
    integers = {"lengths": lengths, "length": event_count(operands)}
    for name, operand in operands.items():
        floats[f"{name}.values"] = operand.values
        if operand.kind is Kind.LOOKUP:
            integers[f"{name}.index"] = operand.index
    if initial_state is not None:
        floats["initial"] = tf.stack([tf.cast(state, tf.float32) for state in initial_state], axis=1)
    named = {name: tf.cast(tensor, tf.float32) for name, tensor in floats.items()}
    return named | {name: tf.cast(tensor, tf.int64) for name, tensor in integers.items()}


def on_arrays(function: Callable[[launch.Arrays], launch.Arrays], inputs: Tensors, wanted: Sequence[str]) -> Tensors:
    """Like tf.numpy_function, which would copy every array on the way in and out.

    Args:
        function: From NumPy arrays to float32 arrays of `keras_models.native.memory`, both by name.
        inputs: The tensors that it takes.
        wanted: The names of the results to return as tensors.
    """

    def eagerly(*tensors: Tensor) -> list[Tensor]:
        arrays = function({name: as_array(tensor) for name, tensor in zip(inputs, tensors, strict=True)})
        return [tf.experimental.dlpack.from_dlpack(arrays[name].__dlpack__()) for name in wanted]

    with tf.device("CPU"):  # even where TensorFlow sees a GPU
        tensors = [tf.stop_gradient(tensor) for tensor in inputs.values()]
        if tf.executing_eagerly():
            results = eagerly(*tensors)
        else:
            unconverted = tf.autograph.experimental.do_not_convert(eagerly)
            results = tf.py_function(unconverted, tensors, [tf.float32] * len(wanted))
    return dict(zip(wanted, results, strict=True))


def as_array(tensor: Tensor) -> Any:
    """A read-only view of a tensor on the CPU. Its own `numpy()` would make a copy."""
    return np.asarray(memoryview(tensor))
