"""The table of running summaries that the logistic and boosted-tree baselines learn from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from keras_models.training.stored import StoredSamples
from tfrecords_spec.batch import pieces
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import STATISTICS, Columns, summarise

MOST_ROWS, TUNING_ROWS = 120_000, 40_000
MOST_TYPES, MOST_CELLS = 1000, 175_000_000
"""700 MB of float32. With more rows, fewer types get columns."""
_NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES = 6, 20_000
_CELLS_AT_ONCE = 2_000_000


class Rows(NamedTuple):
    """The samples that a table holds. Negatives are thinned first, as each says less than a positive."""

    positions: NDArray[np.intp]
    labels: NDArray[np.bool_]
    shift: float  # how much higher the log-odds are among these than among all samples


def choose_rows(samples: StoredSamples, seed: int, most: int = MOST_ROWS) -> Rows:
    """Every sample, where there are few. Otherwise a random part of each outcome."""
    positives, negatives = np.flatnonzero(samples.labels), np.flatnonzero(~samples.labels)
    positive_count = min(len(positives), max(most // 2, most - len(negatives)))
    enough_negatives = max(_FEWEST_NEGATIVES, _NEGATIVES_PER_POSITIVE * positive_count)
    negative_count = min(len(negatives), enough_negatives, most - positive_count)
    rng = np.random.default_rng(seed)
    positions = np.sort(
        np.append(rng.permutation(positives)[:positive_count], rng.permutation(negatives)[:negative_count])
    )
    positive_share = positive_count / len(positives) if len(positives) else 1
    negative_share = negative_count / len(negatives) if len(negatives) else 1
    return Rows(positions, samples.labels[positions], math.log(positive_share / negative_share))


def room_for_types(rows: Rows) -> int:
    """How many types, and as many categories, a table with these rows can have."""
    return min(MOST_TYPES, MOST_CELLS // len(rows.positions) // (len(STATISTICS) + 1))


def machine_parameters(samples: int, width: int) -> dict[str, Any]:
    """Those of LightGBM's parameters that keep it quiet, repeatable and within the machine's means."""
    return {
        # Its threads spin while they wait for each other, so one that lacks a free core stalls them all.
        "num_threads": 1 if samples < 10_000 else min(8, max(1, cpu_count() // 2)),
        "bin_construct_sample_cnt": min(20_000, 25_000_000 // width),  # it copies these rows at 12 bytes a cell
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }


def table_of(samples: Samples, positions: NDArray[np.intp], columns: Columns) -> NDArray[np.float32]:
    """The summaries of the samples at these rising positions."""
    table = np.empty((len(positions), columns.width), np.float32)
    for piece in _pieces(samples.first[positions], samples.end[positions], columns):
        table[piece] = summarise(samples[positions[piece]], columns)
    return table


def score(samples: Samples, columns: Columns, model: Callable[[NDArray[np.float32]], NDArray]) -> NDArray[np.float64]:
    """Applies `model` to the samples' summaries, a part of the table at a time."""
    scores = np.empty(len(samples))
    for piece in _pieces(samples.first, samples.end, columns):
        scores[piece] = model(summarise(samples[piece], columns))
    return scores


def _pieces(first: NDArray[np.int64], end: NDArray[np.int64], columns: Columns) -> list[slice]:
    most = max(1, _CELLS_AT_ONCE // columns.width)
    return pieces(first, end, first, most, most)
