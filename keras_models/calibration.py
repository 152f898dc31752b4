"""Fitting the step from a model's log-odds to a probability."""

import numpy as np
from numpy.typing import NDArray

from hetev_core.event_runs import Calibration

NEAR = (0.15, 0.15)
"""How far slope and intercept are expected to move on a run's own tuning split, where a small one mostly adds noise."""
FAR = (0.5, 2.0)
"""The same at another site."""


def fit_calibration(
    raw: NDArray[np.floating], labels: NDArray[np.bool_], prior_spread: tuple[float, float] = NEAR
) -> Calibration:
    """Platt scaling, with a normal prior on leaving things as they are."""
    from scipy.optimize import minimize

    def cost(change: NDArray[np.float64]) -> float:
        z = Calibration(1 + change[0], change[1]).log_odds(raw)
        return (np.logaddexp(0, z) - labels * z).sum() + ((change / prior_spread) ** 2).sum() / 2

    slope, intercept = minimize(cost, [0.0, 0.0], bounds=[(-0.99, None), (None, None)]).x
    return Calibration(1 + float(slope), float(intercept))
