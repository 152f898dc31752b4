"""The logistic regression and boosted trees of format 1."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from hetev_core.runs import read_json
from keras_models.baselines.forest import Forest
from keras_models.format_1.summaries import STATISTICS, summarise
from tfrecords_spec.samples import Samples


class _Columns(Struct):
    types: int
    categories: int


class _Coefficients(Struct):
    columns: _Columns
    weights: list[float]
    intercept: float


@dataclass
class TableModel:
    columns: _Columns
    score: Callable[[NDArray[np.float32]], NDArray[np.float64]]

    def log_odds(self, samples: Samples) -> NDArray[np.float64]:
        scores = [np.empty(0)]
        for batch in samples.batches(512):
            statistics, static = summarise(batch, self.columns.types, self.columns.categories)
            scores.append(self.score(np.hstack([static, statistics.reshape(len(batch), -1)])))
        return np.concatenate(scores)


def restore_trees(folder: Path) -> TableModel:
    columns = read_json(folder / "columns.json", _Columns)
    forest = Forest((folder / "trees.txt").read_text(), 2 + columns.categories + columns.types * STATISTICS)
    return TableModel(columns, forest.log_odds)


def restore_logistic(folder: Path) -> TableModel:
    stored = read_json(folder / "coefficients.json", _Coefficients)
    weights = np.array(stored.weights)
    return TableModel(stored.columns, lambda table: (np.nan_to_num(table) * weights).sum(1) + stored.intercept)
