"""Logistic regression on per-type summaries."""

from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from hetev_core.metrics import cross_entropy
from hetev_core.progress import track
from hetev_core.runs import read_json, write_json
from keras_models.baselines.table import Columns
from keras_models.models import Job
from tfrecords_spec.samples import Samples

COEFFICIENTS = "coefficients.json"
_INVERSE_PENALTIES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
_WITHOUT_TUNING = 0.01


class Logistic(Struct):
    """Summaries are normal scores and logarithms already, so they need no scaling. A missing one counts as 0."""

    columns: Columns
    weights: list[float]
    intercept: float

    @classmethod
    def learn(cls, job: Job) -> Self:
        from sklearn.linear_model import LogisticRegression
        from threadpoolctl import threadpool_limits

        columns, train, tuning = Columns.fitting(job), job.data.train, job.data.tuning
        rows, tuning_rows = (_filled(columns.table(samples)) for samples in (train, tuning))
        centre = rows.mean(0)  # L-BFGS converges far sooner on centred columns
        rows -= centre
        regression, candidates = LogisticRegression(max_iter=500, warm_start=True), []
        penalties = _INVERSE_PENALTIES if len(tuning) else [_WITHOUT_TUNING]
        if job.settings.penalty:
            penalties = [1 / job.settings.penalty]
        for inverse_penalty in track(penalties, "Trying penalties"):
            # As weights, since scikit-learn 1.10 renamed the parameter for the penalty.
            with threadpool_limits(1):  # NumPy's and SciPy's threads fight over the cores, and take five times as long
                regression.fit(rows, train.labels, sample_weight=np.full(len(rows), inverse_penalty, np.float32))
            weights, intercept = regression.coef_[0], regression.intercept_[0]
            fitted = cls(columns, weights.tolist(), float(intercept - centre @ weights))
            risks = regression.predict_proba(tuning_rows - centre)[:, 1] if len(tuning) else []
            candidates.append((cross_entropy(tuning.labels, risks) or 0, fitted))
        best = min(candidates, key=lambda candidate: candidate[0])[1]
        write_json(job.folder / COEFFICIENTS, best)
        return best

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return read_json(folder / COEFFICIENTS, cls)

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        weights = np.array(self.weights)
        return self.columns.score(samples, lambda rows: (_filled(rows) * weights).sum(1) + self.intercept)


def _filled(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    rows[np.isnan(rows)] = 0
    return rows
