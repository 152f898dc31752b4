"""bilstm-crf's layers against keras-crf: an embedding, a BiLSTM and a CRF of the same sizes, on the same batches.

Training is a whole step of Adam. Tagging ends in the best path.
"""

from typing import Any

import numpy as np

from benchmarks.crf_peer import Arrays, ask_peer
from benchmarks.harness import best_seconds, print_table
from benchmarks.parity import BIO
from keras_models.text.network import Labeller
from keras_models.text.optimizer import AveragedAdam

VOCABULARY, DIM, UNITS, LENGTH, TOKENS = 10_000, 100, 100, 32, 32_768
BATCH_SIZES = (32, 256)


def our_seconds(given: Arrays) -> dict[str, float]:
    import keras
    import tensorflow as tf

    labeller, table = Labeller(DIM, UNITS, BIO), keras.Variable("random_normal", (VOCABULARY, DIM))
    weights, lengths = [table, *labeller.trainable_variables], tf.fill([given["words"].shape[1]], LENGTH)
    optimizer = AveragedAdam(weights, 0.001)

    def emissions(words: Any, training: bool) -> Any:
        distinct, rows = tf.unique(tf.reshape(words, [-1]))
        return labeller.call(tf.gather(table.value, distinct), tf.reshape(rows, words.shape), lengths, training)

    def train(words: Any, tags: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = -tf.reduce_mean(labeller.crf.log_likelihood(emissions(words, True), tags, lengths))
        optimizer.apply(tape.gradient(loss, weights))
        return loss

    def tag(words: Any, _: Any) -> Any:
        return labeller.crf(emissions(words, False), lengths)

    batches = [tuple(map(tf.constant, batch)) for batch in zip(given["words"], given["tags"], strict=True)]
    graphs = {step.__name__: tf.function(step, autograph=False) for step in (train, tag)}
    return best_seconds({name: lambda g=g: [g(*b).numpy() for b in batches] for name, g in graphs.items()}, 3)  # type: ignore[misc]


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    for size in BATCH_SIZES:
        shape = (TOKENS // size // LENGTH, size, LENGTH)
        given = {
            "words": rng.integers(VOCABULARY, size=shape, dtype=np.int32),
            "tags": rng.choice(np.array([0, *range(1, len(BIO), 2)], np.int32), shape),
            "sizes": np.array([VOCABULARY, DIM, UNITS, len(BIO)]),
        }
        ours, theirs = our_seconds(given), ask_peer("speed", given)
        for job, seconds in ours.items():
            rates = (f"{TOKENS / taken / 1e3:,.0f}" for taken in (seconds, theirs[job]))
            rows.append([f"{job}, batch {size}", *rates, f"{theirs[job] / seconds:.1f}x"])
    title = f"k tokens/s: embedding {DIM}, hidden {UNITS}, {LENGTH}-token sentences, {len(BIO)} tags"
    print_table(title, ["Job", "hetev", "keras-crf", "Our lead"], rows)


if __name__ == "__main__":
    main()
