"""Which samples an epoch visits, and in what batches."""

import math

import numpy as np
from numpy.typing import NDArray

from keras_models.settings import Settings
from tfrecords_spec.ragged import ranges, starts

_NEGATIVE_WALKS_PER_POSITIVE, _FEWEST_NEGATIVE_WALKS = 3, 5000
_SAMPLES_PER_WALK = 10
_LENGTH_BUCKETS = (64, 128, 256, 512)
"""Wide ones: length says much about the outcome, and narrow ones would make each batch unrepresentative."""


class EpochPlan:
    """Draws each epoch's batches. A batch holds whole walks.

    With `settings.thinning`, an epoch passes over what says least: most walks that have no positive, where those far
    outnumber the others, and most of a walk's samples, where it has many. Every sample of one outcome keeps the same
    chance of a visit, so thinning only raises the log-odds by `shift`, which the loss allows for.

    Args:
        walk_first: A number for each sample. Neighbours with the same one share a walk.
        labels: Each sample's outcome.
        settings: They give the size of a batch and of an epoch.
        lengths: Each sample's window length, where batches should hold windows of like length.
    """

    def __init__(
        self,
        walk_first: NDArray[np.int64],
        labels: NDArray[np.bool_],
        settings: Settings,
        lengths: NDArray[np.int64] | None = None,
    ) -> None:
        self._labels, self._batch_size, self._lengths = labels, settings.batch_size, lengths
        self._first = np.flatnonzero(starts(walk_first))
        self._end = np.append(self._first[1:], len(labels))
        sizes = self._end - self._first
        has_positive = np.logical_or.reduceat(labels, self._first)
        positive_walks, negative_walks = np.flatnonzero(has_positive), np.flatnonzero(~has_positive)

        walk_share = negative_share = positive_share = 1.0
        if settings.thinning:
            enough = max(_FEWEST_NEGATIVE_WALKS, _NEGATIVE_WALKS_PER_POSITIVE * len(positive_walks))
            walk_share = min(1, enough / max(1, len(negative_walks)))
            negative_share = min(1, _SAMPLES_PER_WALK / sizes.mean())
            positive_share = min(1, 2 * negative_share)
        self.shift = math.log(positive_share / (negative_share * walk_share))

        # Each sample's chance once its walk is drawn. Walks with a positive are drawn more often, so theirs is lower.
        beside_positive = np.repeat(has_positive, sizes)
        self._chance = np.where(labels, positive_share, negative_share * np.where(beside_positive, walk_share, 1))
        visited = (self._chance * np.where(beside_positive, 1, walk_share)).sum()
        size = min(1, (settings.epoch_samples or visited) / visited)
        if walk_share < 1:
            self._pools = [(positive_walks, size), (negative_walks, size * walk_share)]
        else:
            self._pools = [(np.arange(len(sizes)), size)]

        walks = sum(_count(pool, share) for pool, share in self._pools)
        self.steps = math.ceil(walks / settings.batch_size)
        self.samples_per_walk = max(1, visited * size / walks)

    def draw(self, rng: np.random.Generator) -> list[NDArray[np.int64]]:
        """Up to `steps` shuffled batches of samples' positions."""
        walks = rng.permutation(np.concatenate([_spread_out(pool, share, rng) for pool, share in self._pools]))
        if self._lengths is not None:
            buckets = np.digitize(self._lengths[self._first[walks]], _LENGTH_BUCKETS)
            walks = walks[np.argsort(buckets, kind="stable")]
        batches = []
        for chosen in np.array_split(walks, self.steps):
            chosen = np.sort(chosen)
            positions = ranges(self._first[chosen], self._end[chosen])
            batches.append(positions[rng.random(len(positions)) < self._chance[positions]])
        return [batches[number] for number in rng.permutation(len(batches)) if len(batches[number])]


def _count(pool: NDArray[np.intp], share: float) -> int:
    return max(min(1, len(pool)), round(len(pool) * share))


def _spread_out(pool: NDArray[np.intp], share: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """Evenly spaced from a random start. Walks lie in order of patient and time, so this favours no patient."""
    count = _count(pool, share)
    edges = np.arange(count + 1) * len(pool) / max(count, 1)
    return pool[(edges[:-1] + rng.random() * np.diff(edges)).astype(int)]
