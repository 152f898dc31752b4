"""The log-likelihood of a linear-chain CRF. `moves` is as in clinical_text.tagging.viterbi."""

import numpy as np

from hetev_core.compiled import compiled

_FLOOR = -300.0
"""An emission this far below the best counts as no lower, so that some legal path always has a probability."""


@compiled(fastmath={"reassoc", "contract"})
def log_likelihood(
    emissions: np.ndarray, moves: np.ndarray, tags: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each sequence's tags, with its gradients in `emissions` and in `moves`, by scaled forward-backward."""
    batch, longest, size = emissions.shape
    if len(lengths) != batch or (lengths < 0).any() or (lengths > longest).any():
        raise ValueError("each sequence needs a length, from 0 to that of the emissions")
    results, d_emissions = np.zeros(batch, emissions.dtype), np.zeros_like(emissions)
    d_moves = np.zeros((batch, size + 1, size + 1), emissions.dtype)
    odds = np.exp(moves.astype(np.float64))
    emitted, forward, scales = np.empty((longest, size)), np.empty((longest, size)), np.empty(longest)
    backward, onward = np.empty(size), np.empty(size)
    for row in range(batch):
        length, total, previous = lengths[row], 0.0, size
        if not length:
            continue
        for t in range(length):
            tag, top = tags[row, t], emissions[row, t].max()
            if not 0 <= tag < size:
                raise ValueError("a tag is out of range")
            for j in range(size):
                emitted[t, j] = np.exp(max(emissions[row, t, j] - np.float64(top), _FLOOR))
                arriving = odds[size, j] if t == 0 else 0.0
                for i in range(size if t else 0):
                    arriving += forward[t - 1, i] * odds[i, j]
                forward[t, j] = arriving * emitted[t, j]
            scales[t] = forward[t].sum()
            forward[t] /= scales[t]
            total += np.float64(emissions[row, t, tag]) + moves[previous, tag] - top - np.log(scales[t])
            d_emissions[row, t, tag] += 1
            d_moves[row, previous, tag] += 1
            previous = tag
        ending = (forward[length - 1] * odds[:size, size]).sum()
        results[row] = total + moves[previous, size] - np.log(ending)
        d_moves[row, previous, size] += 1
        backward[:] = odds[:size, size] / ending
        d_moves[row, :size, size] -= forward[length - 1] * backward
        for t in range(length - 1, -1, -1):
            for j in range(size):
                d_emissions[row, t, j] -= forward[t, j] * backward[j]
                onward[j] = emitted[t, j] * backward[j] / scales[t]
            if t == 0:
                d_moves[row, size, :size] -= forward[0] * backward
            for i in range(size if t else 0):
                leaving = 0.0
                for j in range(size):
                    leaving += odds[i, j] * onward[j]
                    d_moves[row, i, j] -= forward[t - 1, i] * odds[i, j] * onward[j]
                backward[i] = leaving
    return results, d_emissions, d_moves
