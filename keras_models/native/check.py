"""A quick check of each compiled loop against the portable one, since machine code differs between processors."""

import functools
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from keras_models.layers import portable
from keras_models.layers.operands import Kind, Operand, Tensors
from keras_models.layers.recurrence import Outputs, Recurrence
from keras_models.native import launch
from keras_models.native.launch import Arrays
from keras_models.native.loop import GROUP, loop_for

_BATCH = GROUP + 2  # a whole group and part of another
_LENGTH = 2
_TABLE_ROWS = 3
_TOLERANCE = 1e-3  # of an array's largest value. Rounding stays a hundred times below it


@functools.lru_cache(maxsize=64)
def passes(recurrence: Recurrence, gradients: bool) -> bool:
    """Whether the native loop compiles, and agrees with the portable one on a few random events. Warns once if not.

    Args:
        recurrence: The loop to check.
        gradients: Whether to check the backward pass too, which prediction need not pay for.
    """
    failure = compile_failure(recurrence, gradients)
    if not failure:
        with ThreadPoolExecutor(1) as thread:  # outside the caller's graph and gradient tapes
            failure = thread.submit(_disagreement, recurrence, gradients).result()
    if failure:
        cell = type(recurrence.cell).__name__
        message = f"{cell} runs in the slower portable loop, not the native one: {failure}."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return not failure


def compile_failure(recurrence: Recurrence, gradients: bool) -> str | None:
    """Compiles the loop. Returns why that failed, or None."""
    loop = loop_for(recurrence)
    try:
        with tf.init_scope():  # outside any graph that is being traced
            loop.forward  # noqa: B018
            if gradients:
                loop.backward  # noqa: B018
    except Exception as error:  # A cell is anyone's code. If the fault is its own, the portable loop will show it.
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def _disagreement(recurrence: Recurrence, gradients: bool) -> str | None:
    loop, arrays = loop_for(recurrence), _random_arrays(recurrence)
    found = launch.forward(loop, arrays, keep_trace=gradients)
    if gradients:
        found |= launch.backward(loop, arrays | {"trace": found["trace"]})
    tensors = {name: tf.constant(array) for name, array in arrays.items()}
    for name, expected in portable_results(recurrence, tensors, gradients).items():
        values = expected.numpy()
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        if not np.allclose(found[name], values, rtol=0, atol=_TOLERANCE * largest + 1e-6, equal_nan=True):
            return f"the two disagree on this machine, in {name}"
    return None


def _random_arrays(recurrence: Recurrence) -> Arrays:
    """What `launch.forward` and `launch.backward` take, but for the trace."""
    rng, cell = np.random.default_rng(0), recurrence.cell

    def numbers(*shape: int) -> Any:
        # Odd multiples of 1/512 are never 0, and their products are exact, so rounding cannot tip a `floor` or `where`.
        return ((2 * rng.integers(-384, 384, shape) + 1) / 512).astype(np.float32)

    joined = recurrence.dim + cell.units
    arrays = {
        "length": _LENGTH,
        "lengths": np.arange(_BATCH, dtype=np.int64) % _LENGTH + 1,
        "matrix": numbers(joined, cell.blocks * cell.units) / np.float32(np.sqrt(joined)),
        "initial": numbers(_BATCH, cell.state_count, cell.units),
        "d_final": numbers(_BATCH, cell.state_count, cell.units),
        "d_outputs": numbers(_BATCH, _LENGTH, cell.units),
    }
    if recurrence.outputs is Outputs.CHOSEN:
        arrays["at"] = np.arange(0, _BATCH * _LENGTH, 3, dtype=np.int64)
        arrays["d_outputs"] = numbers(len(arrays["at"]), cell.units)
    for kinds, width in (recurrence.inputs, recurrence.dim), (recurrence.controls, cell.units):
        shapes = {
            Kind.SHARED: (width,),
            Kind.LOOKUP: (_TABLE_ROWS, width),
            Kind.SEQUENCE: (_BATCH, _LENGTH, width),
            Kind.SCALAR: (_BATCH, _LENGTH),
        }
        for name, kind in kinds:
            arrays[f"{name}.values"] = numbers(*shapes[kind])
            arrays[f"{name}.index"] = rng.integers(_TABLE_ROWS, size=(_BATCH, _LENGTH))
    return arrays


def portable_results(recurrence: Recurrence, tensors: Tensors, gradients: bool) -> Tensors:
    """What `launch.forward` returns, and with `gradients` what `launch.backward` does, by the portable loop."""
    kinds = dict(recurrence.inputs + recurrence.controls)
    learned = {name: tensors[name] for name in launch.learned_names(recurrence, tensors)}
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        if gradients:
            tape.watch(learned)
        operands = {
            name: Operand(kind, tensors[f"{name}.values"], tensors.get(f"{name}.index")) for name, kind in kinds.items()
        }
        initial_state = tuple(tf.unstack(tensors["initial"], axis=1)) if "initial" in tensors else None
        state, outputs = portable.run(
            recurrence, operands, tensors["matrix"], tensors["lengths"], initial_state, tensors.get("at")
        )
        results = {"final": tf.stack(state, axis=1)}
        if outputs is not None:
            results["outputs"] = outputs
    if gradients:
        upstream = {name: tensors[f"d_{name}"] for name in results}
        results |= tape.gradient(results, learned, upstream, unconnected_gradients="zero")
    return {name: tf.convert_to_tensor(tensor) for name, tensor in results.items()}
