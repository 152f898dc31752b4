"""The CRF layer against tensorflow-addons and keras-crf: log-likelihood, gradients and best paths."""

import sys

import numpy as np

from benchmarks.crf_peer import Arrays, ask_peer
from benchmarks.harness import print_table
from keras_models.text.crf import CRF

TOLERANCE = 1e-4  # of the largest value; all three work in float32
BIO = ["O", *(f"{place}-{kind}" for kind in "ABCDE" for place in "BI")]
CASES = {"7 free tags": (list("abcdefg"), 20), "11 BIO tags": (BIO, 40), "11 BIO tags, 200 tokens": (BIO, 200)}


def our_case(tags: list[str], longest: int, rng: np.random.Generator) -> tuple[Arrays, list[np.ndarray]]:
    import tensorflow as tf

    crf = CRF(tags)
    crf.build()
    crf.transitions.assign(rng.normal(size=crf.transitions.shape))
    emissions, other = (tf.constant(rng.normal(0, 2, (16, longest, len(tags))), "float32") for _ in range(2))
    lengths = np.array([1, 2, longest, *rng.integers(1, longest, 13)], np.int32)
    gold = crf(other, lengths).numpy()  # legal, and unrelated to the emissions
    with tf.GradientTape() as tape:
        tape.watch(emissions)
        scores = crf.log_likelihood(emissions, gold, lengths)
    results = [scores, *tape.gradient(scores, [emissions, crf.transitions]), crf(emissions, lengths)]
    # The peers know no constraints, so they get a score that float32 can add to and that no path can afford.
    given = {"emissions": emissions, "moves": np.maximum(crf.moves(), -1e3), "tags": gold, "lengths": lengths}
    return given, list(map(np.asarray, results))


def main() -> None:
    rng = np.random.default_rng(0)
    cases = [our_case(*case, rng) for case in CASES.values()]
    given = {f"{n} {name}": array for n, (inputs, _) in enumerate(cases) for name, array in inputs.items()}
    theirs, rows, agree = ask_peer("parity", given | {"cases": len(cases)}), [], True
    for n, (name, (inputs, ours)) in enumerate(zip(CASES, cases, strict=True)):
        real = np.arange(ours[3].shape[1]) < inputs["lengths"][:, None]
        for peer in "tensorflow-addons", "keras-crf":
            gaps = [np.abs(ours[k] - theirs[f"{n} {peer} {k}"]).max() / np.abs(ours[k]).max() for k in range(3)]
            wrong = int((ours[3] != theirs[f"{n} {peer} 3"])[real].sum())
            agree &= all(gap < TOLERANCE for gap in gaps) and not wrong
            rows.append([f"{name}, {peer}", *(f"{gap:.0e}" for gap in gaps), f"{wrong} of {real.sum()}"])
    header = ["Case", "Log-likelihood", "Emissions' gradient", "Transitions' gradient", "Tags that differ"]
    print_table("Largest difference, relative to the largest value", header, rows)
    sys.exit(None if agree else "The CRF layer disagrees with its references.")


if __name__ == "__main__":
    main()
