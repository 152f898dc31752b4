"""Samples side by side, as the padded arrays that a network reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetev_core.compiled import compiled
from tfrecords_spec.encoding import AGE, SEX
from tfrecords_spec.samples import Events, Samples
from tfrecords_spec.timeline import HOUR, SLOTS
from tfrecords_spec.windows import DEMOGRAPHICS


class Packed(NamedTuple):
    """Samples end to end, for compiled loops."""

    events: Events
    bounds: NDArray[np.int64]  # sample n has events[bounds[n] : bounds[n + 1]]
    prediction_time: NDArray[np.int64]
    age: NDArray[np.float64]  # on about the scale of the other values, for adults
    sex: NDArray[np.int64]


def pack(samples: Samples, max_events: int) -> Packed:
    """Each sample's last events: `max_events` of them, counting age and sex."""
    apart = as_columns(samples)[:].shortened(max_events - DEMOGRAPHICS).separated()
    age = (apart.age.astype(np.float64) - 60) / 18
    return Packed(
        apart.events, np.append(0, apart.end), np.array(apart.prediction_time), age, apart.sex.astype(np.int64)
    )


def window_batch(samples: Packed) -> dict[str, NDArray[Any]]:
    """Age and sex, then each sample's events, padded at the end. `hours` count up to 0, the prediction time."""
    lengths = (np.diff(samples.bounds) + DEMOGRAPHICS).astype(np.int32)
    shape = (len(lengths), lengths.max())
    batch = {
        "type": np.zeros(shape, np.int32),
        "category": np.zeros((*shape, SLOTS), np.int32),
        "value": np.full((*shape, SLOTS), np.nan, np.float32),
        "hours": np.zeros(shape, np.float32),
        "length": lengths,
    }
    _fill(samples, *batch.values())
    return batch


@compiled
def _fill(samples: Any, types: Any, categories: Any, values: Any, hours: Any, lengths: Any) -> None:
    for n, length in enumerate(lengths):
        for t in range(DEMOGRAPHICS, length):
            event = samples.events[samples.bounds[n + 1] - length + t]
            types[n, t], hours[n, t] = event["type"], (event["time"] - samples.prediction_time[n]) / HOUR
            for slot in range(SLOTS):
                categories[n, t, slot], values[n, t, slot] = event["category"][slot], event["value"][slot]
        types[n, 0], values[n, 0, 0] = AGE, samples.age[n]
        types[n, 1], categories[n, 1, 0] = SEX, samples.sex[n]
        if length > DEMOGRAPHICS:
            hours[n, 0] = hours[n, 1] = hours[n, DEMOGRAPHICS]


def as_columns(samples: Any) -> Samples:
    """Goes once no caller passes a list of samples."""
    if isinstance(samples, Samples):
        return samples
    if not samples:
        return Samples.blank()[:0]
    events, time, age, sex = zip(*samples, strict=True)
    bounds = np.cumsum([0, *map(len, events)])
    columns = np.array(time), np.array(age, np.float32), np.array(sex, np.int8)
    return Samples(np.concatenate(events), np.arange(len(time)), bounds[:-1], bounds[1:], *columns)
