"""Which types and categories get columns, where a vocabulary has more than there is room for."""

import numpy as np

from hetev_core.progress import track
from keras_models.baselines.table import choose_rows, machine_parameters, table_of
from keras_models.models import Job
from tfrecords_spec.summaries import OF_PATIENT, STATISTICS, Columns

_ROWS, _TYPES_AT_ONCE, _TREES = 20_000, 600, 60
_TRIED = ("count", "hours since last", "last", "min", "max")
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.15,
    "num_leaves": 15,
    "min_data_in_leaf": 10,
    "max_bin": 15,
    "min_data_in_bin": 1,
    "feature_fraction": 0.3,
    "lambda_l2": 5,
}


def choose_columns(job: Job, room: int, statistics: tuple[str, ...] = STATISTICS) -> Columns:
    """Up to `room` types and as many categories: those that small trial forests on training samples use most.

    A rare type that tells much is so kept before a common one that tells nothing. The job's remarks say how many were.
    """
    vocabulary = job.data.vocabulary
    types, categories = np.arange(len(vocabulary.types)), np.arange(len(vocabulary.categories))
    if max(len(types), len(categories)) <= room:
        return Columns(tuple(types.tolist()), tuple(categories.tolist()), statistics)

    import lightgbm  # which takes a while, and is needed by few networks

    rows = choose_rows(job.data.train, job.seed, _ROWS)
    type_use, category_use = np.zeros(len(types)), np.zeros(len(categories))
    # Each trial gets an even mix of common and rare ones, so that their gains can be compared.
    trials = 1 + max(len(types), len(categories)) // _TYPES_AT_ONCE
    for trial in track(range(trials), "Choosing event types"):
        tried = slice(trial, None, trials)
        columns = Columns(tuple(types[tried].tolist()), tuple(categories[tried].tolist()), _TRIED)
        dataset = lightgbm.Dataset(table_of(job.data.train, rows.positions, columns), rows.labels)
        parameters = _PARAMETERS | machine_parameters(len(rows.positions), columns.width) | {"seed": job.seed}
        gains = lightgbm.train(parameters, dataset, _TREES).feature_importance("gain")
        category_use[tried] = gains[len(OF_PATIENT) : columns.leading]
        type_use[tried] = gains[columns.leading :].reshape(-1, len(_TRIED)).sum(1)

    kept = Columns(_most_used(type_use, room), _most_used(category_use, room), statistics)
    job.remarks.append(
        f"The summaries cover {len(kept.types):,} of {len(types):,} event types and {len(kept.categories):,} of"
        f" {len(categories):,} categories: those that told most about the outcome in the training split."
    )
    return kept


def _most_used(use: np.ndarray, room: int) -> tuple[int, ...]:
    """Among equals the commoner wins, as a vocabulary lists it first."""
    return tuple(np.sort(np.argsort(-use, kind="stable")[:room]).tolist())
