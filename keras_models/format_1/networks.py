"""The networks of format 1: today's layers on windows, with pooling and an earlier summary path."""

import io
import zipfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from keras import ops
from numpy.typing import NDArray

from keras_models.format_1.summaries import OF_TIMES, summarise
from keras_models.layers.operands import Tensor, Tensors
from keras_models.models import model_class
from keras_models.networks.helstm import LSTM, TIME_UNIT_HOURS
from tfrecords_spec.samples import Samples


def restore_network(model: str, file: Path, sizes: dict[str, int], settings: dict[str, Any]) -> Any:
    todays_class: Any = model_class(model)
    pooling = settings["pooling"] and issubclass(todays_class, LSTM)
    summary_weights = _read_summary_weights(file) if settings["summary_path"] else None

    class OldNetwork(todays_class):
        def assemble(self) -> int:
            width = super().assemble()
            if pooling:
                self.rnn.return_sequences = True
            return 2 * width if pooling else width

        def represent(self, batch: Tensors, training: bool) -> Tensor:
            if not pooling:
                return super().represent(batch, training)
            state, outputs = self.walk(self.rnn, batch, training, time=batch["hours"] / TIME_UNIT_HOURS)
            # Outputs past the end are 0. A segment sum comes out the same however long the padding is.
            size, length, units = ops.shape(outputs)
            total = ops.segment_sum(ops.reshape(outputs, (-1, units)), ops.arange(size * length) // length, size)
            return ops.concatenate([state[0], total / ops.cast(batch["length"][:, None], total.dtype)], axis=-1)

        def log_odds(self, samples: Samples) -> NDArray[np.floating]:
            recurrent = super().log_odds(samples)
            if summary_weights is None:
                return recurrent
            summarised = [_summary_path(summary_weights, batch) for batch in samples.batches(256)]
            return (recurrent + np.concatenate([np.empty(0), *summarised])) / 2

    OldNetwork.__name__ = todays_class.__name__
    network = OldNetwork(sizes, settings | {"summary_path": False, "forecast_weight": 0.0})
    network.load_weights(file)
    return network


def _read_summary_weights(file: Path) -> list[NDArray[np.float32]]:
    with zipfile.ZipFile(file) as archive, h5py.File(io.BytesIO(archive.read("model.weights.h5"))) as stored:
        return [stored[f"layers/summary_path/vars/{number}"][()] for number in range(9)]


def _summary_path(weights: list[NDArray[np.float32]], samples: Samples) -> NDArray[np.float32]:
    type_gate, feature_gate, kernel, bias, output_kernel, centre, spread, share, static_centre = weights
    statistics, static = summarise(samples, len(centre), len(static_centre) - 2)
    scores = np.clip((statistics - centre) / spread, -4, 4)
    distances = np.abs(scores[..., OF_TIMES:]) - 0.8
    present = (statistics[..., :1] > 0) - share
    features = np.concatenate([scores, distances, present], axis=-1) * np.exp(20 * (type_gate + feature_gate))
    flat = np.nan_to_num(np.hstack([features.reshape(len(samples), -1), 3 * (static - static_centre)]))
    z = (flat.astype(np.float64) @ kernel).astype(np.float32).reshape(-1, *bias.shape) + bias
    return (z[..., 0] + (np.maximum(z[..., 1:], 0) * output_kernel).sum(-1)).mean(1)
