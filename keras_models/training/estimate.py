"""How long the paper's experiments will take on this machine."""

import time

import numpy as np

from hetev_core.cohorts import TaskSummary
from keras_models.settings import Settings

# In units of one HE-LSTM run: the seven networks and two baselines, one more gate, and six more period ranges.
_RUNS_PER_SEED = 11 + 1 + 6
_TYPICAL_EPOCHS = 20
_SECONDS_PER_RUN = 5


def estimate_seconds(tasks: list[TaskSummary], settings: Settings, seeds: int) -> float:
    rate, total = _events_per_second(settings), 0.0
    for task in tasks:
        train, tuning = task.splits["train"], task.splits["tuning"]
        share = min(1, (settings.epoch_samples or train.samples) / train.samples)
        events = share * train.events + tuning.events / 3  # prediction is about three times as fast
        if settings.max_events is None:  # each history is walked once, however many samples it has
            events *= train.patients / train.samples
        total += _SECONDS_PER_RUN + min(settings.epochs, _TYPICAL_EPOCHS) * events / rate
    return total * _RUNS_PER_SEED * seeds


def _events_per_second(settings: Settings) -> float:
    import tensorflow as tf

    from keras_models import FastRNN, HELSTMCell

    layer, x = (
        FastRNN(HELSTMCell(settings.units, filter_units=0)),
        tf.ones((settings.batch_size, 500, settings.embedding)),
    )
    best = np.inf
    for _ in range(3):
        start = time.perf_counter()
        with tf.GradientTape() as tape:
            last = layer(x, np.full(len(x), 500), x[..., 0], training=True)
        tape.gradient(last, layer.trainable_weights)
        best = min(best, time.perf_counter() - start)
    return len(x) * 500 / best
