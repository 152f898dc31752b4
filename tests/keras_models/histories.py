"""Encoded samples with random events, for tests that need no lake."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from keras_models.models import Job, settings_for
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.samples import EVENT, Samples
from tfrecords_spec.timeline import HOUR

SIZES = {"types": 6, "categories": 7, "category_slots": 2, "value_slots": 2}


def random_samples(rng, lengths, each=1, types=SIZES["types"]):
    """`each` samples for every patient: one at the last event, and the others at random earlier times."""
    bounds = np.cumsum([0, *lengths])
    count = bounds[-1]
    events = np.empty(count, EVENT)
    gaps = rng.choice([0, HOUR // 7, HOUR, 100 * HOUR], count, p=[0.4, 0.3, 0.29, 0.01])
    events["time"] = gaps.cumsum()
    events["type"] = rng.integers(FIRST_TYPE, types, count)
    events["category"] = rng.integers(SIZES["categories"], size=(count, 2))
    events["value"] = np.where(rng.random((count, 2)) < 0.3, np.nan, rng.normal(size=(count, 2)))
    patient = np.repeat(np.arange(len(lengths)), each)
    ends = np.sort(rng.integers(bounds[:-1, None], bounds[1:, None] + 1, (len(lengths), each)))
    ends[:, -1] = bounds[1:]
    time = np.append(0, events["time"])[ends.ravel()] + rng.integers(HOUR, size=ends.size)
    age, sex = rng.uniform(20, 90, ends.size).astype(np.float32), rng.integers(3, size=len(lengths), dtype=np.int8)
    return Samples(events, patient, bounds[patient], ends.ravel(), time, age, sex[patient])


def cut(samples, n):
    """Sample n as it would be if no other event had ever been recorded."""
    return samples[n : n + 1].separated()


@dataclass(frozen=True)
class Labelled(Samples):
    labels: np.ndarray


def job_on(samples, labels, model, folder, types=SIZES["types"], **changes):
    """The last fifth of the samples is the tuning split."""
    vocabulary = SimpleNamespace(
        types=[SimpleNamespace(scales=[True, True])] * (types - FIRST_TYPE),
        categories=[SimpleNamespace(slot=1)] * (SIZES["categories"] - FIRST_CATEGORY),
    )
    parts = slice(len(samples) * 4 // 5), slice(len(samples) * 4 // 5, None)
    train, tuning = (Labelled(**vars(samples[part]), labels=labels[part]) for part in parts)
    folder.mkdir(exist_ok=True)
    data = SimpleNamespace(vocabulary=vocabulary, train=train, tuning=tuning)
    return Job(data, settings_for(model, changes=changes), 0, folder)
