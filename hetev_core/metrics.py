"""Measures of predicted probabilities against yes-or-no labels. Each is None where it is undefined.

Training imports this module, so it needs NumPy alone. hetev_core.bootstrap gives the measures their intervals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CALIBRATION_BINS = 10
_CLIP = 1e-7  # about the spacing of float32 below 1, so that one certain mistake does not cost infinity
_NEWTON_STEPS = 100


def auroc(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The chance that a positive scores above a negative, a tie counting half. Needs both classes."""
    return _ranking_measures(labels, probabilities)[0]


def average_precision(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The mean over positives of the precision at their score, without interpolation. Needs both classes."""
    return _ranking_measures(labels, probabilities)[1]


def cross_entropy(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The mean log loss in nats."""
    losses = log_losses(labels, probabilities)
    return float(losses.mean()) if len(losses) else None


def calibration_error(labels: ArrayLike, probabilities: ArrayLike) -> float | None:
    """The gap between mean prediction and observed rate in [0, 0.1], ... (0.9, 1], weighted by each bin's size."""
    truth, scores = as_arrays(labels, probabilities)
    if not len(truth):
        return None
    inner_edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    excess_by_bin = np.bincount(np.searchsorted(inner_edges, scores), scores - truth)
    return float(np.abs(excess_by_bin).sum() / len(truth))


def log_losses(labels: ArrayLike, probabilities: ArrayLike) -> np.ndarray:
    """Each sample's log loss in nats."""
    truth, scores = as_arrays(labels, probabilities)
    return -np.log(np.where(truth, scores, 1 - scores).clip(_CLIP, 1 - _CLIP))


def log_odds(probabilities: ArrayLike) -> np.ndarray:
    """Finite even for a probability of 0 or 1."""
    clipped = np.asarray(probabilities, np.float64).clip(_CLIP, 1 - _CLIP)
    return np.log(clipped / (1 - clipped))


class Levels(NamedTuple):
    """The positives' distinct scores, highest first, and one more level below them all."""

    of_sample: np.ndarray  # the first level that each sample reaches
    is_tied: np.ndarray  # whether each sample is a negative with a positive's score
    size: int


def rank_levels(truth: np.ndarray, scores: np.ndarray) -> Levels:
    """All that AUROC and average precision need to know of the scores."""
    cuts = np.append(np.unique(-scores[truth]), np.inf)
    levels = np.searchsorted(cuts, -scores)
    return Levels(levels, ~truth & (cuts[levels] == -scores), len(cuts))


def areas(positives: np.ndarray, negatives: np.ndarray, tied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AUROC and average precision from counts by level (axis 0) and by resample (any other axis); NaN for one class."""
    true_alerts, false_alerts = positives.cumsum(axis=0), negatives.cumsum(axis=0)
    all_positives, all_negatives = true_alerts[-1], false_alerts[-1]
    has_both = (all_positives > 0) & (all_negatives > 0)
    all_positives = np.where(has_both, all_positives, np.nan)

    def sum_over_positives(by_level: np.ndarray) -> np.ndarray:
        return np.einsum("l...,l...->...", positives, by_level)

    misordered_pairs = sum_over_positives(false_alerts) - sum_over_positives(tied) / 2
    precision = true_alerts / np.maximum(true_alerts + false_alerts, 1)
    return 1 - misordered_pairs / (all_positives * all_negatives), sum_over_positives(precision) / all_positives


def calibration_line(x: np.ndarray, samples: np.ndarray, positives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calibration slope and intercept, for many weightings of the same predictions at once.

    Args:
        x: Predicted log-odds, of shape (points,).
        samples: How many samples lie at each point, of shape (points, weightings).
        positives: How many of those are positive.

    Returns:
        For each weighting, the slope of the logistic regression of the outcome on `x`, and the intercept of that
        regression when its slope is held at 1 (calibration in the large). Either is NaN where it has no finite value.
    """
    ones = np.ones_like(x)
    # Both fits start from perfect calibration, which is seldom far off. Centring keeps the coefficients apart.
    _, extra_slope = _logistic_regression(np.array([ones, x - x.mean()]), x, samples, positives)
    (intercept,) = _logistic_regression(ones[None], x, samples, positives)
    return 1 + extra_slope, intercept


def _logistic_regression(terms: np.ndarray, offset: np.ndarray, samples: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """Newton's method. `terms` is (coefficients, points), and the result (coefficients, weightings)."""
    coefficients = np.zeros((len(terms), samples.shape[1]))
    products = terms[:, None] * terms[None]
    extremes = terms[:, [offset.argmin(), offset.argmax()]]  # a line moves most at one of its ends
    for _ in range(_NEWTON_STEPS):
        risk = 0.5 + 0.5 * np.tanh((terms.T @ coefficients + offset[:, None]) / 2)  # the sigmoid, without overflow
        gradient = terms @ (hits - samples * risk)
        curvature = np.moveaxis(products @ (samples * risk * (1 - risk)), -1, 0)
        solvable = np.linalg.det(curvature) > 1e-12
        curvature[~solvable] = np.eye(len(terms))
        step = np.linalg.solve(curvature, gradient.T[..., None])[..., 0].T
        largest_change = np.abs(extremes.T @ step).max(axis=0) + 1e-300
        coefficients += step * np.log1p(largest_change) / largest_change  # a step this short never overshoots
        settled = largest_change < 1e-4
        if (settled | ~solvable).all():
            break
    return np.where(settled & solvable, coefficients, np.nan)


def as_arrays(labels: ArrayLike, probabilities: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Flat arrays of booleans and of finite floats, of one length."""
    truth, scores = np.asarray(labels, bool).ravel(), np.asarray(probabilities, np.float64).ravel()
    if len(truth) != len(scores):
        raise ValueError(f"Got {len(truth)} labels and {len(scores)} probabilities.")
    if not np.isfinite(scores).all():
        raise ValueError("Probabilities must be finite.")
    return truth, scores


def _ranking_measures(labels: ArrayLike, probabilities: ArrayLike) -> tuple[float, float] | tuple[None, None]:
    truth, scores = as_arrays(labels, probabilities)
    if truth.all() or not truth.any():
        return None, None
    levels = rank_levels(truth, scores)
    counts = [np.bincount(levels.of_sample, chosen, levels.size) for chosen in (truth, ~truth, levels.is_tied)]
    roc_area, precision_area = areas(*counts)
    return float(roc_area), float(precision_area)
