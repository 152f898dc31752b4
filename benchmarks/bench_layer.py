"""The fast HE-LSTM layer against the same cell in a stock RNN, and against plain LSTMs.

Training is a forward and a backward pass, with the gradients of the inputs and of every weight.
"""

import functools
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.harness import ROOT, best_seconds, peer_python, print_table
from keras_models import FastRNN, HELSTMCell

DIM, TYPES = 32, 3400
SHAPES = [(64, 1000, 64), (128, 1000, 64), (64, 1000, 32), (64, 1000, 256), (128, 50, 64)]  # batch, events, hidden
FAST, STOCK = "FastRNN(HELSTMCell)", "keras.layers.RNN(HELSTMCell)"


def keras_rates(batch: int, length: int, units: int, only: str | None = None) -> dict[str, tuple[float, float]]:
    import keras
    import tensorflow as tf

    rng = np.random.default_rng(0)
    x, table = (tf.constant(rng.normal(size=shape), "float32") for shape in [(batch, length, DIM), (TYPES, DIM)])
    types, lengths = tf.constant(rng.integers(TYPES, size=(batch, length))), tf.fill([batch], length)
    time = tf.constant(np.sort(rng.uniform(-16, 0, (batch, length))), "float32")
    fast, stock, lstm = FastRNN(HELSTMCell(units)), keras.layers.RNN(HELSTMCell(units)), keras.layers.LSTM(units)
    contenders: dict[str, tuple[Any, Callable[..., list[Any]], bool]] = {
        FAST: (fast, lambda x, table: [x, lengths, time, types, table], False),
        "keras.layers.LSTM": (lstm, lambda x, _: [x], False),
        "keras.layers.LSTM, XLA": (lstm, lambda x, _: [x], True),
        STOCK: (stock, lambda x, table: [tf.concat([x, tf.gather(table, types), time[..., None]], -1)], False),
    }
    if only:
        contenders = {only: contenders[only]}

    def train(layer: Any, arguments: Callable[..., list[Any]], *inputs: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            loss = tf.reduce_sum(layer(*arguments(*inputs), training=True))
        return tape.gradient(loss, [*inputs, *layer.trainable_weights])

    def predict(layer: Any, arguments: Callable[..., list[Any]], *inputs: Any) -> Any:
        return layer(*arguments(*inputs))

    seconds = []
    for work in train, predict:
        graphs = {
            name: tf.function(functools.partial(work, layer, arguments), jit_compile=xla, autograph=False)
            for name, (layer, arguments, xla) in contenders.items()
        }
        seconds.append(best_seconds({name: functools.partial(graph, x, table) for name, graph in graphs.items()}))
    return {name: (batch * length / seconds[0][name], batch * length / seconds[1][name]) for name in contenders}


def torch_rates(batch: int, length: int, units: int) -> tuple[float, float]:
    command = [
        str(peer_python("torch", "torch==2.13.0", "numpy")),
        "-m",
        "benchmarks.torch_lstm",
        *map(str, (batch, length, DIM, units)),
    ]
    train, predict = map(float, subprocess.check_output(command, cwd=ROOT).split())
    return batch * length / train, batch * length / predict


def main() -> None:
    for shape in SHAPES:
        rates = keras_rates(*shape) | {"torch.nn.LSTM": torch_rates(*shape)}
        ours = rates[FAST]
        rows = [
            [
                name,
                f"{train / 1e3:,.0f}",
                f"{ours[0] / train:.1f}x",
                f"{predict / 1e3:,.0f}",
                f"{ours[1] / predict:.1f}x",
            ]
            for name, (train, predict) in rates.items()
        ]
        header = ["Layer", "Train, k events/s", "Our lead", "Predict, k events/s", "Our lead"]
        print_table("Batch {}, {} events, hidden size {}".format(*shape), header, rows)


if __name__ == "__main__":
    main()
