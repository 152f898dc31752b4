"""Boosted trees on running summaries."""

import math
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from hetev_core.progress import step
from hetev_core.runs import read_json, write_json
from keras_models.baselines.forest import Forest
from keras_models.baselines.screening import choose_columns
from keras_models.baselines.table import TUNING_ROWS, choose_rows, machine_parameters, room_for_types, score, table_of
from keras_models.models import Job, require_continuable
from keras_models.training.stored import StoredSamples
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import Columns

TREES, INPUTS = "trees.txt", "trees.json"
_MOST_TREES, _WITHOUT_TUNING = 2000, 400
_MANY_SAMPLES = 50_000


class Inputs(Struct):
    columns: Columns
    shift: float  # the trees' log-odds are higher by this, since they saw only a part of the negatives


class BoostedTrees:
    def __init__(self, inputs: Inputs, text: str) -> None:
        self.inputs, self.text = inputs, text
        self._forest = Forest(text, inputs.columns.width)

    @classmethod
    def learn(cls, job: Job) -> Self:
        """With `job.init`, the new trees are added to that model's."""
        import lightgbm  # not at the top, as prediction does without it

        earlier = require_continuable(job, cls)
        train, tuning = job.data.train, job.data.tuning
        rows = choose_rows(train, job.seed)
        inputs = earlier.inputs if earlier else Inputs(choose_columns(job, room_for_types(rows)), rows.shift)

        def dataset(samples: StoredSamples, chosen: Any, **options: Any) -> Any:
            table = table_of(samples, chosen.positions, inputs.columns)
            # Weights give every table the odds that the trees are fitted to.
            weights = np.where(chosen.labels, math.exp(inputs.shift - chosen.shift), 1)
            return lightgbm.Dataset(table, chosen.labels, weight=weights, **options)

        with step("Summarising"):
            training = dataset(train, rows)
            checks = [dataset(tuning, choose_rows(tuning, 0, TUNING_ROWS), reference=training)] if len(tuning) else []
        parameters = _parameters(job, inputs.columns.width)
        rounds = job.settings.trees or (_MOST_TREES if checks else _WITHOUT_TUNING)
        start = lightgbm.Booster(model_str=earlier.text) if earlier else None
        with step("Growing trees", rounds) as growing:
            callbacks: list[Any] = [lambda _: growing.advance()]
            if checks:
                patience = round(3 / parameters["learning_rate"])
                callbacks.append(lightgbm.early_stopping(patience, verbose=False))
            text = lightgbm.train(
                parameters, training, rounds, checks, init_model=start, callbacks=callbacks
            ).model_to_string()
        write_json(job.folder / INPUTS, inputs)
        (job.folder / TREES).write_text(text)
        return cls(inputs, text)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        return cls(read_json(folder / INPUTS, Inputs), (folder / TREES).read_text())

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        return score(samples, self.inputs.columns, self._forest.log_odds) - self.inputs.shift


def _parameters(job: Job, width: int) -> dict[str, Any]:
    samples, settings = len(job.data.train), job.settings
    parameters: dict[str, Any] = {
        "objective": "binary",
        "learning_rate": 0.02,
        "num_leaves": 6,
        "min_data_in_leaf": min(20, max(1, samples // 20)),
        "feature_fraction": 0.2,
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "lambda_l2": 10,
        "max_bin": 63,
        "extra_trees": True,
        "seed": job.seed,
    }
    parameters |= machine_parameters(samples, width)
    if samples >= _MANY_SAMPLES:
        parameters |= {
            "learning_rate": 0.05,
            "num_leaves": 31,
            "min_data_in_leaf": 200,
            "feature_fraction": min(1, max(0.1, 50 / width)),
            "bagging_freq": 0,
            "lambda_l2": 100,
        }
    chosen = {
        "learning_rate": settings.shrinkage,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": settings.leaf_samples,
        "feature_fraction": settings.column_share,
    }
    parameters |= {name: value for name, value in chosen.items() if value is not None}
    # Scoring takes as long as a tree is deep.
    return parameters | {"max_depth": parameters["num_leaves"].bit_length() + 3}
