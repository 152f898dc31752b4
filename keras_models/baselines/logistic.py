"""Logistic regression on running summaries."""

from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from hetev_core.progress import track
from hetev_core.runs import read_json, write_json
from keras_models.baselines.screening import choose_columns
from keras_models.baselines.table import TUNING_ROWS, choose_rows, room_for_types, score, table_of
from keras_models.models import Job, require_continuable
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import Columns

COEFFICIENTS = "logistic.json"
_PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0)
_WITHOUT_TUNING = 100.0


class Logistic(Struct):
    """Summaries are normal scores and logarithms already, so they need no scaling. A missing one counts as 0."""

    columns: Columns
    weights: list[float]
    intercept: float

    @classmethod
    def learn(cls, job: Job) -> Self:
        """With `job.init`, the penalty pulls the weights towards that model's, and not towards 0."""
        earlier = require_continuable(job, cls)
        train, tuning = job.data.train, job.data.tuning
        rows, tuning_rows = choose_rows(train, job.seed), choose_rows(tuning, 0, TUNING_ROWS)
        columns = earlier.columns if earlier else choose_columns(job, room_for_types(rows))
        table = _filled(table_of(train, rows.positions, columns))
        tuning_table = _filled(table_of(tuning, tuning_rows.positions, columns))
        centre = table.mean(0, np.float64)  # L-BFGS converges far sooner on centred columns
        table -= centre

        penalties = _PENALTIES if len(tuning) else [_WITHOUT_TUNING]
        prior = np.array(earlier.weights) if earlier else np.zeros(columns.width)
        fitted, best, lowest_loss = np.append(prior, 0), None, np.inf
        for penalty in track([job.settings.penalty] if job.settings.penalty else penalties, "Trying penalties"):
            fitted = fit_logistic(table, rows.labels, penalty, prior, start=fitted)
            weights = fitted[:-1]
            candidate = cls(columns, weights.tolist(), float(fitted[-1] - centre @ weights - rows.shift))
            log_odds = np.einsum("rc,c->r", tuning_table, weights) + candidate.intercept + tuning_rows.shift
            loss = _cross_entropy(log_odds, tuning_rows.labels)
            if loss >= lowest_loss:
                break  # weaker penalties would only fit more noise, and take longest
            best, lowest_loss = candidate, loss
        assert best is not None
        write_json(job.folder / COEFFICIENTS, best)
        return best

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return read_json(folder / COEFFICIENTS, cls)

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        return score(samples, self.columns, self._score)

    def _score(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        return (_filled(table) * np.array(self.weights)).sum(1) + self.intercept


def fit_logistic(
    table: NDArray[np.float32], labels: NDArray[np.bool_], penalty: float, prior: NDArray, start: NDArray
) -> NDArray[np.float64]:
    """Minimises the summed cross-entropy plus `penalty / 2 * |weights - prior|²`.

    `start` and the result hold the weights and then the intercept, which has no penalty.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    def mean_loss(fitted: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights, intercept = fitted[:-1], fitted[-1]
        # Not `@`: NumPy's BLAS threads and SciPy's would fight over the cores, and take five times as long.
        z = np.einsum("rc,c->r", table, weights.astype(np.float32)) + intercept
        errors, distance = expit(z) - labels, weights - prior
        loss = _cross_entropy(z, labels) + penalty / 2 * (distance**2).sum()
        gradient = np.einsum("rc,r->c", table, errors.astype(np.float32)) + penalty * distance
        return loss / len(table), np.append(gradient, errors.sum()) / len(table)

    return minimize(mean_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 500, "gtol": 1e-4}).x


def _cross_entropy(log_odds: NDArray[np.float64], labels: NDArray[np.bool_]) -> float:
    return float((np.logaddexp(0, log_odds) - labels * log_odds).sum())


def _filled(table: NDArray[np.float32]) -> NDArray[np.float32]:
    table[np.isnan(table)] = 0
    return table
