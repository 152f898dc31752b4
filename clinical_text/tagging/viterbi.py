"""The best path through a linear-chain CRF."""

import numpy as np


def viterbi(emissions: np.ndarray, moves: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The best tags of each `(batch, length, tags)` sequence, and 0 past its end.

    `moves` is `(tags + 1, tags + 1)`: the score of going from a row's tag to a column's. The last row is the start of
    the sequence, and the last column its end.
    """
    batch, longest, size = emissions.shape
    if len(lengths) != batch or (lengths < 0).any() or (lengths > longest).any():
        raise ValueError("each sequence needs a length, from 0 to that of the emissions")
    best = emissions.transpose(1, 2, 0).copy()  # with the sequences innermost, so that NumPy's loops are long
    best[:1] += moves[size, :size, None]
    steps, arriving = moves[:size, :size, None].repeat(batch, axis=2), np.empty((size, size, batch), best.dtype)
    for t in range(1, longest):
        best[t] += np.add(best[t - 1, :, None], steps, out=arriving).max(axis=0)
    # Past its end, a sequence's tag is `size`, whose column of `moves` is the end.
    paths, past = np.full((longest + 1, batch), size), np.arange(longest)[:, None] >= lengths
    into = moves[:size].T.copy()
    for t in range(longest - 1, -1, -1):
        paths[t] = np.where(past[t], size, (best[t].T + into[paths[t + 1]]).argmax(axis=1))
    return np.where(past, 0, paths[:longest]).T.astype(np.int32)
