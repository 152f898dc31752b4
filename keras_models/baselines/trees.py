"""Boosted trees on per-type summaries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from numpy.typing import NDArray

from hetev_core.progress import step
from hetev_core.runs import read_json, write_json
from keras_models.baselines.table import COLUMNS, Columns
from keras_models.models import Job
from tfrecords_spec.samples import Samples

TREES = "trees.txt"
_MOST_TREES, _PATIENCE, _WITHOUT_TUNING = 2000, 150, 400


@dataclass
class BoostedTrees:
    columns: Columns
    booster: lightgbm.Booster

    @classmethod
    def learn(cls, job: Job) -> Self:
        columns, train, tuning = Columns.fitting(job), job.data.train, job.data.tuning
        settings, small = job.settings, len(train) < 50_000
        parameters = {
            "objective": "binary",
            "learning_rate": settings.shrinkage or (0.02 if small else 0.1),
            "num_leaves": settings.leaves or (6 if small else 63),
            "min_data_in_leaf": settings.leaf_samples or min(20, max(1, len(train) // 20)),
            "max_bin": 63,
            "feature_fraction": settings.column_share,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 10,
            "extra_trees": True,
            "seed": job.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
            "num_threads": 1 if len(train) < 10_000 else 0,  # on a small table, threads mostly wait for each other
        }
        training = lightgbm.Dataset(columns.table(train), train.labels)
        rounds = settings.trees or (_MOST_TREES if len(tuning) else _WITHOUT_TUNING)
        callbacks: list = []
        checks = []
        if len(tuning):
            checks.append(training.create_valid(columns.table(tuning), tuning.labels))
            callbacks.append(lightgbm.early_stopping(_PATIENCE, verbose=False))
        with step("Growing trees", rounds) as growing:
            callbacks.append(lambda _: growing.advance())
            booster = lightgbm.train(parameters, training, rounds, checks, callbacks=callbacks)
        write_json(job.folder / COLUMNS, columns)
        (job.folder / TREES).write_text(booster.model_to_string())
        return cls(columns, booster)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return cls(read_json(folder / COLUMNS, Columns), lightgbm.Booster(model_str=(folder / TREES).read_text()))

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        return self.columns.score(samples, lambda rows: np.asarray(self.booster.predict(rows, raw_score=True)))
