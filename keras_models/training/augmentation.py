"""What only training sees: walks with types left out, and targets for forecasting within a walk."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.batch import Walks
from tfrecords_spec.encoding import FIRST_TYPE
from tfrecords_spec.samples import Samples


def without_some_types(walks: Walks, types: int, type_dropout: float, rng: np.random.Generator) -> Walks:
    """Each walk loses whole types, so that the network learns to lean on all of them."""
    rows = walks.rows
    stays = rng.random((len(rows), types), np.float32) >= type_dropout
    row_of_event = np.repeat(np.arange(len(rows)), rows.lengths)
    return walks.keeping(stays[row_of_event, rows.events["type"]])


def with_cuts(walks: Walks, cuts: int, types: int, rng: np.random.Generator) -> tuple[Walks, NDArray[np.float32]]:
    """Adds random points of each walk after its samples, and gives what the state there should foretell.

    That is `(walks * cuts, 2 * types)`: each type's next value and its mean later value, or NaN. "Later" is still
    inside the walk, which ends at a prediction time.
    """
    rows = walks.rows
    positions = np.sort(rng.integers(rows.first[:, None], rows.end[:, None] + 1, (len(rows), cuts)))
    row = np.append(walks.row, np.repeat(np.arange(len(rows)), cuts))
    return walks._replace(row=row, end=np.append(walks.end, positions)), _later_values(rows, positions, types)


def _later_values(rows: Samples, positions: NDArray[np.int64], types: int) -> NDArray[np.float32]:
    targets = np.empty((*positions.shape, 2, types), np.float32)
    _look_ahead(rows.events, np.array(rows.end), positions, targets)
    return targets.reshape(positions.size, 2 * types)


@compiled
def _look_ahead(events: Any, ends: Any, positions: Any, targets: Any) -> None:
    """Goes backwards through each walk, from cut to cut."""
    types = targets.shape[-1]
    for row, stop in enumerate(ends):
        following, totals, counts = np.full(types, np.nan), np.zeros(types), np.zeros(types)
        for cut in range(positions.shape[1] - 1, -1, -1):
            for event in events[positions[row, cut] : stop][::-1]:
                kind, value = event["type"] - FIRST_TYPE, event["value"][0]
                if kind < types and not np.isnan(value):
                    following[kind] = value
                    totals[kind] += value
                    counts[kind] += 1
            stop = positions[row, cut]
            for kind in range(types):
                targets[row, cut, 0, kind] = following[kind]
                targets[row, cut, 1, kind] = totals[kind] / counts[kind] if counts[kind] else np.nan
