"""The BiLSTM and its scores for each tag, as one operation around the native loop.

Sentences are short, so a TensorFlow operation for each direction, reversal and product would cost as much as the loop.
"""

import functools
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from keras_models.layers.cells import LSTMCell
from keras_models.layers.operands import Kind, Tensor
from keras_models.native import launch, memory, op
from keras_models.native.launch import Arrays
from keras_models.native.loop import Loop
from keras_models.text.crf import CRF

_DIRECTIONS = (0, 1)


class Labeller(keras.layers.Layer):
    """From a vector for each token to a score for each of its tags, and the CRF over those. It runs on the CPU."""

    def __init__(self, dim: int, units: int, tags: Sequence[str], dropout: float = 0.0) -> None:
        super().__init__()
        self.dim, self.units, self.cells = dim, units, [LSTMCell(units) for _ in _DIRECTIONS]
        self.dropout, self.crf = keras.layers.Dropout(dropout), CRF(tags)
        self.kernel = self.add_weight((2, units, len(tags)), keras.initializers.RandomNormal(0, 0.05), name="kernel")
        self.bias = self.add_weight((len(tags),), "zeros", name="bias")
        for cell in self.cells:
            cell.build((None, 2 * dim + 1))
        self.crf.build()
        self.built = True

    def call(self, table: Tensor, rows: Tensor, lengths: Tensor) -> Tensor:
        """The emissions of training, with dropout. Token `[b, t]` has the vector `table[rows[b, t]]`."""
        loop, fixed = _loop(self.dim, self.units, Kind.SHARED), {"rows": rows, "lengths": lengths}
        learned = {"table": table, "kernel": self.kernel}
        for side, cell in enumerate(self.cells):
            learned |= {f"{name} {side}": getattr(cell, name) for name in ("kernel", "recurrent_kernel", "bias")}
        if self.dropout.rate:
            fixed["kept"] = self.dropout(tf.ones([2, *tf.unstack(tf.shape(rows)), self.units]), training=True)

        @tf.custom_gradient
        def scored(*weights: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
            inputs = dict(zip(learned, weights, strict=True)) | fixed
            names = [f"{name} {side}" for name in ("states", "trace") for side in _DIRECTIONS]
            emissions, *kept = op.on_arrays(functools.partial(_forward, loop), inputs, ["emissions", *names])

            def gradient(d_emissions: Tensor) -> list[Tensor]:
                known = inputs | dict(zip(names, kept, strict=True)) | {"d_emissions": d_emissions}
                found = op.on_arrays(functools.partial(_backward, loop), known, list(learned))
                return [tf.ensure_shape(d, weight.shape) for d, weight in zip(found, weights, strict=True)]

            return emissions, gradient

        with tf.device("CPU"):
            emissions = scored(*map(tf.convert_to_tensor, learned.values()))
        return tf.ensure_shape(emissions, [*rows.shape, len(self.crf.tags)]) + self.bias

    def reader(self, table: Tensor) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """From `rows` and `lengths` to the emissions of tagging, at the present weights.

        A word's share of the gates is the same wherever it stands, so it is worked out once, here.
        """
        loop, kernel, bias = _loop(0, self.units, Kind.LOOKUP), self.kernel.numpy(), self.bias.numpy()
        names, sides = [name for name, _ in loop.update_operands], []
        for cell in self.cells:
            blocks = zip(names, tf.split(cell.kernel.value, cell.blocks, 1), tf.unstack(cell.bias.value), strict=True)
            gates = {f"{name}.values": np.asarray(memoryview(table @ part + shift)) for name, part, shift in blocks}
            sides.append(gates | {"matrix": cell.recurrent_kernel.numpy(), "x.values": np.zeros(0, np.float32)})

        def read(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            emissions, sizes = bias, {"lengths": lengths.astype(np.int64), "length": rows.shape[1]}
            for side in _DIRECTIONS:
                index = _facing(rows, lengths, side).astype(np.int64)
                operands = sides[side] | sizes | {f"{name}.index": index for name in names}
                states = launch.forward(loop, operands, keep_trace=False)["outputs"]
                emissions = emissions + _facing(states @ kernel[side], lengths, side)
            return emissions

        return read


@functools.cache
def _loop(dim: int, units: int, bias_kind: Kind) -> Loop:
    cell, biases = LSTMCell(units), tuple((f"bias_{block}", bias_kind) for block in range(LSTMCell.blocks))
    x, sizes = ("x", Kind.LOOKUP if dim else Kind.SHARED), (dim, units, cell.blocks, cell.state_count)
    return Loop(lambda given: given["x"], cell.update, (LSTMCell, ""), (x,), biases, *sizes, True, False)


def _forward(loop: Loop, given: Arrays) -> Arrays:
    found = {"emissions": memory.zeros(*given["rows"].shape, given["kernel"].shape[-1])}
    for side in _DIRECTIONS:
        ran = launch.forward(loop, _operands(given, side), keep_trace=True)
        if "kept" in given:
            ran["outputs"] *= given["kept"][side]
        # Sentence by sentence, which keeps BLAS from starting threads of its own.
        found["emissions"] += _facing(ran["outputs"] @ given["kernel"][side], given["lengths"], side)
        found |= {f"states {side}": ran["outputs"], f"trace {side}": ran["trace"]}
    return found


def _backward(loop: Loop, given: Arrays) -> Arrays:
    found = {"table": np.zeros_like(given["table"]), "kernel": np.zeros_like(given["kernel"])}
    for side in _DIRECTIONS:
        d_emissions, states = _facing(given["d_emissions"], given["lengths"], side), given[f"states {side}"]
        found["kernel"][side] = (states.swapaxes(1, 2) @ d_emissions).sum(axis=0)
        d_outputs = np.matmul(d_emissions, given["kernel"][side].T.copy(), out=memory.empty(*states.shape))
        if "kept" in given:
            d_outputs *= given["kept"][side]
        d_final = np.zeros((len(states), loop.state_count, loop.units), np.float32)
        upstream = {"trace": given[f"trace {side}"], "d_outputs": d_outputs, "d_final": d_final}
        d = launch.backward(loop, _operands(given, side) | upstream)
        found["table"] += d["x.values"]
        found[f"kernel {side}"], found[f"recurrent_kernel {side}"] = np.split(d["matrix"], [loop.dim])
        found[f"bias {side}"] = np.stack([d[f"{name}.values"] for name, _ in loop.update_operands])
    return {name: memory.copy(gradient) for name, gradient in found.items()}  # aligned, as TensorFlow demands


def _operands(given: Arrays, side: int) -> Arrays:
    return {f"bias_{block}.values": bias for block, bias in enumerate(given[f"bias {side}"])} | {
        "x.values": given["table"],
        "x.index": _facing(given["rows"], given["lengths"], side).astype(np.int64),
        "matrix": np.concatenate([given[f"kernel {side}"], given[f"recurrent_kernel {side}"]]),
        "lengths": given["lengths"].astype(np.int64),
        "length": given["rows"].shape[1],
    }


def _facing(sequences: np.ndarray, lengths: np.ndarray, side: int) -> np.ndarray:
    """Reversed for the second direction, with the padding still at the end."""
    if not side:
        return sequences
    batch, length = sequences.shape[:2]
    places = (lengths[:, None] - 1 - np.arange(length)) % length + length * np.arange(batch)[:, None]
    return sequences.reshape(batch * length, *sequences.shape[2:]).take(places, axis=0)
