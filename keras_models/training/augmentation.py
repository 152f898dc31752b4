"""What only training sees: windows with events left out, and targets for forecasting within a window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.batch import Packed
from tfrecords_spec.encoding import FIRST_TYPE
from tfrecords_spec.samples import select


def choose_events(windows: Packed, types: int, type_dropout: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Each window loses whole types, so that the network learns to lean on all of them."""
    size = len(windows.age)
    stays = rng.random((size, types), np.float32) >= type_dropout
    return stays[np.repeat(np.arange(size), np.diff(windows.bounds)), windows.events["type"]]


def keep_only(windows: Packed, kept: NDArray[np.bool_]) -> Packed:
    events = select(windows.events, kept)
    events.flags.writeable = False  # like those of `pack`, so that Numba compiles its loops once
    return windows._replace(events=events, bounds=np.append(0, kept.cumsum())[windows.bounds])


def forecasts(
    windows: Packed, kept: NDArray[np.bool_], cuts: int, types: int, rng: np.random.Generator
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """At random cuts through each window: how many kept events precede it, and each type's next and mean later value.

    "Later" is still inside the window, so a target never postdates the prediction time.
    """
    start, end = windows.bounds[:-1, None], windows.bounds[1:, None]
    positions = np.sort(rng.integers(start, end + 1, (len(start), cuts)))
    targets = np.empty((len(start), cuts, 2, types), np.float32)
    _look_ahead(windows, positions, targets)
    before = np.append(0, kept.cumsum())
    return (before[positions] - before[start]).astype(np.int32), targets.reshape(len(start), cuts, -1)


@compiled
def _look_ahead(windows: Any, positions: Any, targets: Any) -> None:
    types = targets.shape[-1]
    for n in range(len(targets)):
        ahead, counts, stop = np.full((2, types), np.nan, np.float32), np.zeros(types), windows.bounds[n + 1]
        for cut in range(positions.shape[1] - 1, -1, -1):
            for event in windows.events[positions[n, cut] : stop][::-1]:
                kind, value = event["type"] - FIRST_TYPE, event["value"][0]
                if kind < types and not np.isnan(value):
                    counts[kind] += 1
                    mean = ahead[1, kind] if counts[kind] > 1 else value
                    ahead[0, kind], ahead[1, kind] = value, mean + (value - mean) / counts[kind]
            stop = positions[n, cut]
            for kind in range(types):
                targets[n, cut, 0, kind], targets[n, cut, 1, kind] = ahead[0, kind], ahead[1, kind]
