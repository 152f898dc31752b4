"""Metrics of predicted probabilities against yes-or-no labels. Each is None where it is undefined.

Training imports this module, so it needs NumPy alone.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

CALIBRATION_BINS = 10
_CLIP = 1e-7  # about the spacing of float32 below 1, so that one certain mistake does not cost infinity


def auroc(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The chance that a positive scores above a negative, a tie counting half. Needs both classes."""
    return _ranking_metrics(labels, probabilities)[0]


def average_precision(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The mean over positives of the precision at their score, without interpolation. Needs both classes."""
    return _ranking_metrics(labels, probabilities)[1]


def cross_entropy(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The mean log loss in nats."""
    losses = log_losses(labels, probabilities)
    return float(losses.mean()) if len(losses) else None


def calibration_error(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """Expected calibration error: the gap between mean prediction and observed rate, weighted by each bin's size."""
    counts, predicted, observed = calibration_bins(labels, probabilities)
    return float(np.average(np.abs(predicted - observed), weights=counts)) if len(counts) else None


def log_losses(labels: ArrayLike, probabilities: ArrayLike) -> np.ndarray:
    truth, scores = _checked(labels, probabilities)
    return -np.log(np.where(truth, scores, 1 - scores).clip(_CLIP, 1 - _CLIP))


def calibration_bins(labels: ArrayLike, probabilities: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Size, mean prediction and observed rate of each occupied bin among [0, 0.1], (0.1, 0.2], ... (0.9, 1]."""
    truth, scores = _checked(labels, probabilities)
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], scores)
    counts, predicted, observed = (np.bincount(bins, weights) for weights in (None, scores, truth))
    used = counts > 0
    return counts[used], predicted[used] / counts[used], observed[used] / counts[used]


def rank_levels(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each sample's level, whether it is a negative tied with a positive, and the number of levels.

    The levels are the positives' distinct scores, highest first, and one more below them all. A sample belongs to
    the first level that it reaches.
    """
    cuts = np.append(np.unique(-scores[truth]), np.inf)
    levels = np.searchsorted(cuts, -scores)
    return levels, ~truth & (cuts[levels] == -scores), len(cuts)


def areas(positives: np.ndarray, negatives: np.ndarray, tied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUROC and average precision from counts by level (axis 0) and by resample (any other axis); NaN for one class."""
    true_alerts, false_alerts = positives.cumsum(axis=0), negatives.cumsum(axis=0)
    all_positives, all_negatives = (np.where(n[-1] > 0, n[-1], np.nan) for n in (true_alerts, false_alerts))
    over_positives = partial(np.einsum, "l...,l...->...", positives)
    misordered = over_positives(false_alerts) - over_positives(tied) / 2
    precision = over_positives(true_alerts / np.maximum(true_alerts + false_alerts, 1)) / all_positives
    return 1 - misordered / (all_positives * all_negatives), np.where(all_negatives > 0, precision, np.nan)


def _ranking_metrics(labels: ArrayLike, probabilities: ArrayLike) -> tuple[float, float] | tuple[None, None]:
    truth, scores = _checked(labels, probabilities)
    if truth.all() or not truth.any():
        return None, None
    levels, tied, size = rank_levels(truth, scores)
    roc_area, precision_area = areas(*(np.bincount(levels, chosen, size) for chosen in (truth, ~truth, tied)))
    return float(roc_area), float(precision_area)


def _checked(labels: ArrayLike, probabilities: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    truth, scores = np.asarray(labels, bool).ravel(), np.asarray(probabilities, np.float64).ravel()
    if len(truth) != len(scores):
        raise ValueError(f"Got {len(truth)} labels and {len(scores)} probabilities.")
    if not np.isfinite(scores).all():
        raise ValueError("Probabilities must be finite.")
    return truth, scores
