"""Why a run gave a patient their risk."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_models.prediction import TrainedRun
from keras_models.training.dataset import in_batches
from tfrecords_spec.timeline import Timeline

_POINTS = 48


class Attribution(NamedTuple):
    positions: NDArray[np.intp]  # in the timeline, of every event that the model read
    changes: NDArray[np.float64]  # the log-odds with each event, less the log-odds without it


def attribute(run: TrainedRun, timeline: Timeline, prediction_time: int) -> Attribution:
    """Takes the events out one at a time and scores again, which suits every kind of model."""
    time, reach = np.array([prediction_time]), run.record.settings.reach
    known, (start,), (end,) = run.encoder.histories(timeline, time, reach)
    (sample,), number = run.encoder.samples(timeline, time, reach), np.arange(end - start)
    variants = (sample.keeping(number != left_out) for left_out in range(-1, len(number)))
    raw = np.concatenate([run.model.log_odds(batch) for batch in in_batches(variants, 256)])
    log_odds = run.record.calibration.log_odds(raw)
    return Attribution(known[start:end], log_odds[0] - log_odds[1:])


def risk_over_time(run: TrainedRun, timeline: Timeline, times: NDArray[np.int64]) -> dict[int, float]:
    """At up to 48 of these ascending times, the first and the last among them."""
    times = np.unique(times)
    times = np.unique(times[np.linspace(len(times) - 1, 0, _POINTS).round().astype(int)])
    risks = run.risks(run.encoder.samples(timeline, times, run.record.settings.reach))
    return dict(zip(times.tolist(), risks.tolist(), strict=True))
