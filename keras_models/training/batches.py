"""Which samples an epoch visits, and in what batches."""

import numpy as np
from numpy.typing import NDArray


def epoch_batches(
    lengths: NDArray[np.integer], batch_size: int, most: int | None, rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    """Shuffled batches of positions, each from one bucket of lengths or from two neighbouring ones.

    With `most`, one sample is drawn from each of that many equal stretches. Samples lie in order of patient and time,
    so this thins every patient's overlapping windows evenly, and favours none.
    """
    count = min(len(lengths), most or len(lengths))
    edges = np.arange(count + 1) * len(lengths) // count
    chosen = rng.permutation(rng.integers(edges[:-1], edges[1:]))
    # Wide buckets: length says much about the outcome, and narrow ones would make each batch unrepresentative.
    chosen = chosen[np.argsort(np.digitize(lengths[chosen], [64, 128, 256, 512]), kind="stable")]
    batches = np.split(chosen, range(batch_size, count, batch_size))
    return [batches[n] for n in rng.permutation(len(batches))]
