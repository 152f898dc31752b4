"""From a model's log-odds to a probability."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

_PRIOR_SPREAD = np.array([0.15, 0.15])


class Calibration(Struct, frozen=True):
    slope: float = 1.0
    intercept: float = 0.0

    def log_odds(self, raw: NDArray[np.floating]) -> NDArray[np.float64]:
        return self.slope * raw.astype(np.float64) + self.intercept

    def probabilities(self, raw: NDArray[np.floating]) -> NDArray[np.float32]:
        return _logistic(self.log_odds(raw)).astype(np.float32)


def fit_calibration(raw: NDArray[np.floating], labels: NDArray[np.bool_]) -> Calibration:
    """Platt scaling, with a normal prior on leaving things as they are: a small tuning split mostly adds noise."""
    from scipy.optimize import minimize

    def cost(change: NDArray[np.float64]) -> float:
        z = Calibration(1 + change[0], change[1]).log_odds(raw)
        return (np.logaddexp(0, z) - labels * z).sum() + ((change / _PRIOR_SPREAD) ** 2).sum() / 2

    slope, intercept = minimize(cost, [0.0, 0.0], bounds=[(-0.99, None), (None, None)]).x
    return Calibration(1 + float(slope), float(intercept))


def _logistic(z: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -z))
