"""Fitting the step from a model's log-odds to a probability."""

import numpy as np
from numpy.typing import NDArray

from hetev_core.event_runs import Calibration

NEAR = (0.15, 0.15)
"""How far slope and intercept are expected to move on a run's own tuning split, where a small one mostly adds noise."""
FAR = (0.5, 2.0)
"""The same at another site."""


def fit_calibration(
    raw: NDArray[np.floating],
    labels: NDArray[np.bool_],
    patient: NDArray[np.int64] | None = None,
    prior_spread: tuple[float, float] = NEAR,
) -> Calibration:
    """Platt scaling, with a normal prior on leaving things as they are.

    A patient's repeated samples mostly repeat one outcome, so with `patient` the evidence is counted in patients.
    """
    from scipy.optimize import minimize

    rarer = labels if 2 * labels.sum() <= len(labels) else ~labels
    weight = 1 if patient is None else len(np.unique(patient[rarer])) / rarer.sum()

    def cost(change: NDArray[np.float64]) -> float:
        z = Calibration(1 + change[0], change[1]).log_odds(raw)
        return weight * (np.logaddexp(0, z) - labels * z).sum() + ((change / prior_spread) ** 2).sum() / 2

    slope, intercept = minimize(cost, [0.0, 0.0], bounds=[(-0.99, None), (None, None)]).x
    return Calibration(1 + float(slope), float(intercept))
