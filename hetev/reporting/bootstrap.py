"""Percentile intervals from resampling patients, whose samples are not independent of each other.

A resample is a weight for each patient. So a model's scores are ranked once, and one sparse product gives the counts
of many resamples. Models scored on one Bootstrap meet the same resamples, which pairs their differences.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from hetev.reporting.tables import Estimate, over_seeds
from hetev_core.metrics import areas, log_losses, rank_levels

RESAMPLES = 1000
FEWEST_PATIENTS = 5  # in each class; with fewer, a percentile interval is far too narrow
METRICS = ("AUROC", "Average precision", "Cross-entropy")


@dataclass
class Draws:
    """One measure of one model. A row is a seed; column 0 is the sample itself and the others are resamples."""

    values: np.ndarray

    def estimate(self) -> Estimate | None:
        return over_seeds(self.values[:, 0].tolist(), _interval(self.values.mean(axis=0)))

    def minus(self, other: "Draws") -> Estimate | None:
        difference = self.values.mean(axis=0) - other.values.mean(axis=0)
        if np.isnan(difference[0]):
            return None
        low, high = _interval(difference) or (None, None)
        return Estimate(float(difference[0]), None, low, high, is_difference=True)


class Bootstrap:
    def __init__(self, subjects: np.ndarray, labels: np.ndarray, resamples: int = RESAMPLES) -> None:
        self.labels = labels
        known, self._patient = np.unique(subjects, return_inverse=True)
        self.patients = size = len(known)
        self.rarer_class_patients = min(len(np.unique(self._patient[chosen])) for chosen in (labels, ~labels))
        self._blocks = [np.ones((size, 1), np.uint8)]
        if self.rarer_class_patients >= FEWEST_PATIENTS:
            random = np.random.default_rng(0)
            width = max(16, 2**20 // len(labels))  # resamples at a time, so that their counts stay in the cache
            for start in range(0, resamples, width):
                picks = random.integers(size, size=(min(width, resamples - start), size))
                self._blocks.append(np.array([np.bincount(row, minlength=size) for row in picks], np.uint8).T.copy())

    def score(self, seeds: Sequence[np.ndarray]) -> list[Draws]:
        """METRICS of one model, from each seed's probabilities."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            by_seed = np.array([self._score(probabilities, pool) for probabilities in seeds])
        return [Draws(values) for values in by_seed.swapaxes(0, 1)]

    def share(self, hits: np.ndarray, among: np.ndarray) -> Draws:
        """For each seed (a row), the share of the samples marked in `among` that are marked in `hits`."""
        marks = [*(hits & among), *among]
        by_patient = np.array([np.bincount(self._patient, marked, self.patients) for marked in marks], np.float32)
        counts, totals = np.split(np.hstack([by_patient @ block for block in self._blocks]).astype(float), 2)
        return Draws(counts / np.where(totals > 0, totals, np.nan))

    def _score(self, probabilities: np.ndarray, pool: ThreadPoolExecutor) -> np.ndarray:
        levels, tied, size = rank_levels(self.labels, probabilities)
        # Three bands of rows count each patient's positives, negatives and tied negatives by level.
        rows = np.concatenate([levels + size * ~self.labels, levels[tied] + 2 * size])
        columns = np.concatenate([self._patient, self._patient[tied]])
        counts = coo_array((np.ones(len(rows), np.float32), (rows, columns)), (3 * size, self.patients)).tocsr()
        losses = log_losses(self.labels, probabilities)
        totals = np.array([np.bincount(self._patient, losses), np.bincount(self._patient)])

        def score_block(block: np.ndarray) -> np.ndarray:
            weights = block.astype(np.float32 if block.shape[1] > 1 else np.float64)  # the point estimate is exact
            loss, samples = totals.astype(weights.dtype) @ weights
            return np.array([*areas(*(counts @ weights).reshape(3, size, -1)), loss / samples])

        # Threads pay only where NumPy works long enough without the interpreter's lock.
        return np.hstack(list((pool.map if size > 500 else map)(score_block, self._blocks)))


def _interval(values: np.ndarray) -> list[float]:
    """Resamples in which the measure is undefined, as with one class, are left out.

    Resamples that all agree, as when a small split holds no mistake, show no certainty and give no interval.
    """
    defined = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else (0, 0)
    return [low, high] if low < high else []
