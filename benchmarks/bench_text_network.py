"""bilstm-crf's layers against keras-crf: an embedding, a BiLSTM and a CRF of the same sizes, on the same batches.

Training is a whole step of Adam. Tagging ends in the best path, and hetev's includes working out each word's gates.
"""

from typing import Any

import numpy as np

from benchmarks.crf_peer import Arrays, ask_peer
from benchmarks.harness import best_seconds, print_table
from benchmarks.parity import BIO
from clinical_text.tagging.viterbi import viterbi
from keras_models.text.labeller import Labeller
from keras_models.text.optimizer import AveragedAdam

VOCABULARY, DIM, UNITS, LENGTH, TOKENS = 10_000, 100, 100, 32, 98_304
BATCH_SIZES = (32, 256)


def our_seconds(given: Arrays) -> dict[str, float]:
    import keras
    import tensorflow as tf

    labeller, table = Labeller(DIM, UNITS, BIO), keras.Variable("random_normal", (VOCABULARY, DIM))
    weights, lengths = [table, *labeller.trainable_variables], tf.fill([given["words"].shape[1]], LENGTH)
    optimizer = AveragedAdam(weights, 0.001)

    @tf.function(autograph=False)
    def step(words: Any, tags: Any) -> Any:
        distinct, rows = tf.unique(tf.reshape(words, [-1]))
        with tf.GradientTape() as tape:
            emissions = labeller.call(tf.gather(table.value, distinct), tf.reshape(rows, words.shape), lengths)
            loss = -tf.reduce_mean(labeller.crf.log_likelihood(emissions, tags, lengths))
        optimizer.apply(tape.gradient(loss, weights))
        return loss

    def tag() -> None:
        read, moves, sizes = labeller.reader(table.value), labeller.crf.moves().numpy(), lengths.numpy()
        for words in given["words"]:
            viterbi(read(words, sizes), moves, sizes)

    batches = [tuple(map(tf.constant, batch)) for batch in zip(given["words"], given["tags"], strict=True)]
    return best_seconds({"train": lambda: [step(*batch).numpy() for batch in batches], "tag": tag}, 3)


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
            rates = (f"{TOKENS / taken / 1e3:,.0f}" for taken in (seconds, *theirs[job]))
            cells = [*rates, *(f"{taken / seconds:.1f}x" for taken in theirs[job])]
            rows.append([f"{job}, batch {size}", *("does not compile" if "nan" in cell else cell for cell in cells)])
    title = f"k tokens/s: embedding {DIM}, hidden {UNITS}, {LENGTH}-token sentences, {len(BIO)} tags"
    print_table(title, ["Job", "hetev", "keras-crf", "keras-crf, XLA", "Our lead", "Our lead, XLA"], rows)


if __name__ == "__main__":
    main()
