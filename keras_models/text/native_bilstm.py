"""The BiLSTM and its scores for each tag, as one operation around the native loop.

Sentences are short, so a TensorFlow operation for each direction, reversal and product would cost as much as the loop.
A `side` is 0 for the LSTM that reads forwards, and 1 for the one that reads backwards.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from keras_models.layers.cells import Cell
from keras_models.layers.operands import Kind, Tensor, Tensors
from keras_models.layers.recurrence import Outputs, Recurrence, given_x
from keras_models.native import launch, memory, op
from keras_models.native.launch import Arrays
from keras_models.native.loop import Loop, loop_for

Reader = Callable[[np.ndarray, np.ndarray], np.ndarray]

_SIDES = (0, 1)


def training_recurrence(cell: Cell) -> Recurrence:
    """Each token's vector is a row of a table."""
    return Recurrence(
        cell=cell,
        encode=given_x,
        inputs=(("x", Kind.LOOKUP),),
        controls=tuple((f"bias_{block}", Kind.SHARED) for block in range(cell.blocks)),
        dim=cell.dim,
        outputs=Outputs.ALL,
        training=True,
    )


def tagging_recurrence(cell: Cell) -> Recurrence:
    """A word's share of the gates is the same wherever it stands. So x is empty, and each word brings its biases."""
    return Recurrence(
        cell=cell,
        encode=given_x,
        inputs=(("x", Kind.SHARED),),
        controls=tuple((f"bias_{block}", Kind.LOOKUP) for block in range(cell.blocks)),
        dim=0,
        outputs=Outputs.ALL,
        training=False,
    )


def scores(cells: Sequence[Cell], kernel: Tensor, table: Tensor, sentences: Tensors) -> Tensor:
    """The differentiable `(batch, length, tags)` scores of training, short of their bias.

    Args:
        cells: The LSTM of each side.
        kernel: `(2, units, tags)`, from each side's h to the scores.
        table: The vectors of the tokens.
        sentences: Each token's `rows` of the table, the `lengths`, and optionally the `(2, batch, length, units)`
            factors of dropout, as `kept`.
    """
    loop = loop_for(training_recurrence(cells[0]))
    learned = {"table": table, "kernel": kernel}
    for side, cell in enumerate(cells):
        learned[f"kernel {side}"] = cell.kernel
        learned[f"recurrent_kernel {side}"] = cell.recurrent_kernel
        learned[f"bias {side}"] = cell.bias

    @tf.custom_gradient
    def scored(*weights: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        inputs = dict(zip(learned, weights, strict=True)) | sentences
        wanted = ["scores", "states 0", "states 1", "trace 0", "trace 1"]
        results = op.on_arrays(functools.partial(_forward, loop), inputs, wanted)

        def gradient(d_scores: Tensor) -> list[Tensor]:
            known = inputs | results | {"d_scores": d_scores}
            found = op.on_arrays(functools.partial(_backward, loop), known, list(learned))
            return [tf.ensure_shape(found[name], inputs[name].shape) for name in learned]

        return results.pop("scores"), gradient

    found = scored(*map(tf.convert_to_tensor, learned.values()))
    return tf.ensure_shape(found, [*sentences["rows"].shape, kernel.shape[-1]])


def reader(cells: Sequence[Cell], kernel: np.ndarray, bias: np.ndarray, table: Tensor) -> Reader:
    """A function from `rows` and `lengths` to the scores of tagging. It works out each word's gates once, here."""
    loop = loop_for(tagging_recurrence(cells[0]))
    gates = [name for name, _ in loop.recurrence.controls]
    weights = []
    for cell in cells:
        arrays = {"matrix": cell.recurrent_kernel.numpy(), "x.values": np.zeros(0, np.float32)}
        with tf.device("CPU"):
            for block, block_kernel in enumerate(tf.split(cell.kernel.value, cell.blocks, axis=1)):
                arrays[f"{gates[block]}.values"] = op.as_array(table @ block_kernel + cell.bias.value[block])
        weights.append(arrays)

    def read(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        total = bias
        sizes = {"lengths": lengths.astype(np.int64), "length": rows.shape[1]}
        for side in _SIDES:
            index = _as_read_by(side, rows, lengths).astype(np.int64)
            arrays = weights[side] | sizes | {f"{gate}.index": index for gate in gates}
            states = launch.forward(loop, arrays, keep_trace=False)["outputs"]
            total = total + _as_read_by(side, states @ kernel[side], lengths)
        return total

    return read


def _forward(loop: Loop, given: Arrays) -> Arrays:
    found = {"scores": memory.zeros(*given["rows"].shape, given["kernel"].shape[-1])}
    for side in _SIDES:
        results = launch.forward(loop, _loop_arrays(given, side), keep_trace=True)
        states = results["outputs"]
        if "kept" in given:
            states *= given["kept"][side]
        # Sentence by sentence, which keeps BLAS from starting threads of its own.
        found["scores"] += _as_read_by(side, states @ given["kernel"][side], given["lengths"])
        found[f"states {side}"] = states
        found[f"trace {side}"] = results["trace"]
    return found


def _backward(loop: Loop, given: Arrays) -> Arrays:
    found = {"table": np.zeros_like(given["table"]), "kernel": np.zeros_like(given["kernel"])}
    for side in _SIDES:
        states = given[f"states {side}"]
        d_scores = _as_read_by(side, given["d_scores"], given["lengths"])
        found["kernel"][side] = (states.swapaxes(1, 2) @ d_scores).sum(axis=0)
        d_outputs = np.matmul(d_scores, given["kernel"][side].T.copy(), out=memory.empty(*states.shape))
        if "kept" in given:
            d_outputs *= given["kept"][side]
        d_final = np.zeros((len(states), loop.state_count, loop.units), np.float32)
        upstream = {"trace": given[f"trace {side}"], "d_outputs": d_outputs, "d_final": d_final}
        gradients = launch.backward(loop, _loop_arrays(given, side) | upstream)
        found["table"] += gradients["x.values"]
        found[f"kernel {side}"], found[f"recurrent_kernel {side}"] = np.split(gradients["matrix"], [loop.dim])
        found[f"bias {side}"] = np.stack([gradients[f"{name}.values"] for name, _ in loop.recurrence.controls])
    return {name: memory.copy(gradient) for name, gradient in found.items()}  # aligned, as TensorFlow demands


def _loop_arrays(given: Arrays, side: int) -> Arrays:
    """What `launch.forward` takes, for one side."""
    biases = {f"bias_{block}.values": bias for block, bias in enumerate(given[f"bias {side}"])}
    return biases | {
        "x.values": given["table"],
        "x.index": _as_read_by(side, given["rows"], given["lengths"]).astype(np.int64),
        "matrix": np.concatenate([given[f"kernel {side}"], given[f"recurrent_kernel {side}"]]),
        "lengths": given["lengths"].astype(np.int64),
        "length": given["rows"].shape[1],
    }


def _as_read_by(side: int, sequences: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The sequences, reversed for side 1 with their padding still at the end. Done twice, it changes nothing."""
    if side == 0:
        return sequences
    batch, length = sequences.shape[:2]
    positions = (lengths[:, None] - 1 - np.arange(length)) % length
    places = positions + length * np.arange(batch)[:, None]
    return sequences.reshape(batch * length, *sequences.shape[2:]).take(places, axis=0)
