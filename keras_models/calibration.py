"""Fitting the step from a model's log-odds to a probability."""

import numpy as np
from numpy.typing import NDArray

from hetev_core.event_runs import Calibration

_PRIOR_SPREAD = np.array([0.15, 0.15])


def fit_calibration(raw: NDArray[np.floating], labels: NDArray[np.bool_]) -> Calibration:
    """Platt scaling, with a normal prior on leaving things as they are: a small tuning split mostly adds noise."""
    from scipy.optimize import minimize

    def cost(change: NDArray[np.float64]) -> float:
        z = Calibration(1 + change[0], change[1]).log_odds(raw)
        return (np.logaddexp(0, z) - labels * z).sum() + ((change / _PRIOR_SPREAD) ** 2).sum() / 2

    slope, intercept = minimize(cost, [0.0, 0.0], bounds=[(-0.99, None), (None, None)]).x
    return Calibration(1 + float(slope), float(intercept))
