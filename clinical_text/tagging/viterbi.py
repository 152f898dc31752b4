"""The best path through a linear-chain CRF."""

from collections.abc import Sequence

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
    for previous, current in zip(best[:, :, None], best[1:], strict=False):
        current += np.maximum.reduce(np.add(previous, steps, arriving))
    # On the way back, one more tag stands for the end. It wins past a sequence's end, and nowhere else.
    past, scores = np.arange(longest)[:, None] >= lengths, np.empty((longest, batch, size + 1), best.dtype)
    scores[..., :size], scores[..., size] = best.transpose(0, 2, 1), np.where(past, np.inf, -np.inf)
    paths, following, into = np.empty((longest, batch), np.intp), np.full(batch, size), moves.T.copy()
    for current, path in zip(scores[::-1], paths[::-1], strict=True):
        current += into.take(following, 0)
        following = current.argmax(1, path)
    return np.where(past, 0, paths).T.astype(np.int32)


def best_labels(tags: Sequence[str], emissions: np.ndarray, moves: np.ndarray, lengths: np.ndarray) -> list[list[str]]:
    """The same paths by the names of their tags, each cut to its length."""
    paths = np.array(tags, object)[viterbi(emissions, moves, lengths)]
    return [path[:length] for path, length in zip(paths.tolist(), lengths.tolist(), strict=True)]
