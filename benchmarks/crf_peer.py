"""keras-crf and tensorflow-addons, in their own environment. Both ended with TensorFlow 2.15.

python -m benchmarks.crf_peer parity|speed IN.npz OUT.npz
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import ROOT, best_seconds, peer_python

Arrays = dict[str, Any]


def ask_peer(job: str, given: Arrays) -> Arrays:
    """Called from hetev's environment."""
    python = peer_python("keras-crf", "tensorflow==2.15.1", "tensorflow-addons==0.23.0", "keras-crf==0.3.0")
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(files[0], **given)
        subprocess.run([python, "-m", "benchmarks.crf_peer", job, *files], cwd=ROOT, check=True)
        return dict(np.load(files[1]))


def parity(given: Arrays) -> Arrays:
    import tensorflow as tf
    import tensorflow_addons as tfa
    from keras_crf import CRFModel

    found = {}
    for case in range(int(given["cases"])):
        emissions, moves = (tf.Variable(given[f"{case} {name}"]) for name in ("emissions", "moves"))
        tags, lengths, size = given[f"{case} tags"], given[f"{case} lengths"], emissions.shape[-1]
        places = np.arange(emissions.shape[1])[None, :, None]
        last = (places == lengths[:, None, None] - 1).astype("float32")
        with tf.GradientTape() as tape:
            potentials = emissions + (places == 0).astype("float32") * moves[-1, :-1] + last * moves[:-1, -1]
            scores = tfa.text.crf_log_likelihood(potentials, tags, lengths, moves[:-1, :-1])[0]
        paths = tfa.text.crf_decode(potentials, moves[:-1, :-1], lengths)[0]
        d_emissions, d_moves = map(tf.convert_to_tensor, tape.gradient(scores, [emissions, moves]))
        found[f"{case} tensorflow-addons"] = scores, d_emissions, d_moves, paths

        inputs = tf.keras.Input([None, size])
        model = CRFModel(tf.keras.Model(inputs, tf.keras.layers.Masking()(inputs)), size, use_kernel=False)
        weights = model.crf.chain_kernel, model.crf.left_boundary, model.crf.right_boundary
        parts: tuple[Any, ...] = np.s_[:-1, :-1], np.s_[-1, :-1], np.s_[:-1, -1]
        for weight, part in zip(weights, parts, strict=True):
            weight.assign(moves[part])
        with tf.GradientTape() as tape:
            paths, potentials, unmasked, kernel = model(emissions * (places < lengths[:, None, None]).astype("float32"))
            scores = tfa.text.crf_log_likelihood(potentials, tags, unmasked, kernel)[0]
        (d_emissions, *d_weights), d_moves = tape.gradient(scores, [emissions, *weights]), np.zeros(moves.shape)
        for gradient, part in zip(d_weights, parts, strict=True):
            d_moves[part] = tf.convert_to_tensor(gradient)
        found[f"{case} keras-crf"] = scores, d_emissions, d_moves, paths
    return {f"{name} {n}": np.asarray(array) for name, arrays in found.items() for n, array in enumerate(arrays)}


def speed(given: Arrays) -> Arrays:
    """Seconds for all the batches, without XLA and with it."""
    import tensorflow as tf
    from keras_crf import CRFModel

    vocabulary, dim, units, size = given["sizes"].tolist()
    inputs = tf.keras.Input([given["words"].shape[-1]], dtype="int32")
    embedded = tf.keras.layers.Embedding(vocabulary, dim)(inputs)
    states = tf.keras.layers.Bidirectional(tf.keras.layers.LSTM(units, return_sequences=True))(embedded)
    model = CRFModel(tf.keras.Model(inputs, states), size)
    model.compile(tf.keras.optimizers.Adam())
    batches = [tuple(map(tf.constant, batch)) for batch in zip(given["words"], given["tags"], strict=True)]

    def timed(step: Callable[[Any], Any]) -> list[float]:
        def run(graph: Any) -> None:
            for batch in batches:
                graph(batch).numpy()

        seconds = {"plain": np.nan, "XLA": np.nan}
        for name in seconds:
            with suppress(tf.errors.InvalidArgumentError):  # XLA cannot compile every graph
                seconds |= best_seconds({name: partial(run, tf.function(step, jit_compile=name == "XLA"))}, 3)
        return list(seconds.values())

    return {"train": timed(lambda batch: model.train_step(batch)["loss"]), "tag": timed(lambda b: model(b[0])[0])}


if __name__ == "__main__":
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ.pop("TF_ENABLE_ONEDNN_OPTS", None)  # hetev turns it off for itself
    warnings.simplefilter("ignore")  # tensorflow-addons announces its own end
    np.savez(sys.argv[3], **{"parity": parity, "speed": speed}[sys.argv[1]](dict(np.load(sys.argv[2]))))
