"""What every recurrent event model has in common."""

import functools
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import keras
import msgspec
import numpy as np
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from keras_models.baselines.screening import choose_columns
from keras_models.baselines.table import table_of
from keras_models.layers import readout
from keras_models.layers.cells import Cell, State
from keras_models.layers.embedding import EventEmbedding, encode
from keras_models.layers.fast_rnn import FastRNN
from keras_models.layers.operands import Tensor, Tensors
from keras_models.models import OWN_NETWORKS, Job, require_continuable
from keras_models.settings import NETWORK, Settings
from keras_models.training.augmentation import with_cuts, without_some_types
from keras_models.training.stored import StoredSamples
from keras_models.training.trainer import Trainer, signature_of
from tfrecords_spec.batch import Walks, padded, pieces, shared_walks, walk_starts, windows
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import Columns, summarise
from tfrecords_spec.vocabulary import Vocabulary
from tfrecords_spec.windows import MAX_EVENTS

WEIGHTS = "model.keras"
_SUMMARISED = 192  # the most types, and the most categories, that the summary path reads
_FORECAST_CUTS, _FORECAST_TYPES = 12, 64
_GATE_PENALTY = 0.02
_RECURRENT_SHARE = 1 / 3  # of the log-odds, beside the summary path
_STATE_WEIGHT = 3.0  # a state's units vary less than the summaries beside it
_WALKS_AT_ONCE, _SAMPLES_AT_ONCE = 256, 8192
_BLOCK = 576
"""Samples are read out in blocks of this size, which the tiles of a matrix product divide evenly.

In a block of another size, the order of a sample's sums would depend on its place, and show in its risk's last digit.
"""


def sizes_of(vocabulary: Vocabulary) -> dict[str, int]:
    """Slots that no type uses are left out of the embedding. Age and sex always use the first."""
    value_slots = [slot for known in vocabulary.types for slot, scale in enumerate(known.scales) if scale]
    return {
        "types": FIRST_TYPE + len(vocabulary.types),
        "categories": FIRST_CATEGORY + len(vocabulary.categories),
        "category_slots": 1 + max((category.slot for category in vocabulary.categories), default=0),
        "value_slots": 1 + max(value_slots, default=0),
    }


class Network(keras.Model):
    """Takes samples to log-odds. A subclass says how events become one vector for each sample.

    It writes `assemble` and `represent`, and is then trained with `hetev.train(TheClass)`. docs/models.md has examples.

    Args:
        sizes: Those of the vocabulary, from `sizes_of`.
        settings: The fields of a `Settings`.
        summarised: The `types` and `categories` that the summary path reads, as positions in the vocabulary.
    """

    setting_names: tuple[str, ...] = NETWORK
    """`FORWARD_NETWORK` says that `represent` answers at `batch["at"]`, so that samples can share a walk."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not cls.__module__.startswith("keras_models."):
            OWN_NETWORKS[cls.__name__] = cls
            if "represent" in vars(cls) and "setting_names" not in vars(cls):  # it may expect a window in each row
                cls.setting_names = tuple(n for n in cls.setting_names if n not in ("one_pass", "forecast_weight"))

    def __init__(
        self, sizes: dict[str, int], settings: dict[str, Any], summarised: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.sizes = sizes
        self.settings = chosen = msgspec.convert(settings, Settings)
        self.one_pass = chosen.one_pass and "one_pass" in self.setting_names
        summarised = summarised or {"types": (), "categories": ()}
        self.columns = Columns(tuple(summarised["types"]), tuple(summarised["categories"]), readout.STATISTICS)
        self.embedding = EventEmbedding(**sizes, dim=chosen.embedding, magnitudes=chosen.magnitudes)
        self.width = self.assemble()

        self.scaling: Any = None
        self.summary_path: Any = None
        if self.one_pass or chosen.summary_path:
            self.scaling = readout.SummaryScaling(self.columns)
        if chosen.summary_path:
            self.summary_path = readout.SummaryPath(self.scaling, chosen.dropout)
        if self.one_pass:  # a shared walk lacks age, sex and the prediction time
            self.head = readout.Readout(self.width + self.scaling.patient_width, chosen.dropout)
            self.forecast_types = min(_FORECAST_TYPES, sizes["types"] - FIRST_TYPE)
            self.forecast = keras.layers.Dense(2 * self.forecast_types, kernel_initializer="random_normal")
            self.forecast.build((None, self.width))
        else:  # equation 15, short of its sigmoid
            self.head = keras.layers.Dense(1, dtype="float64")
            self.head.build((None, self.width))
        self.built = True

    # What a subclass writes

    def assemble(self) -> int:
        """Makes and builds the layers that `represent` uses, and returns the width of its result."""
        raise NotImplementedError

    def represent(self, batch: Tensors, training: bool) -> Tensor:
        """Takes the arrays of `tfrecords_spec.batch.padded` to `(samples, width)`."""
        raise NotImplementedError

    # What it may use

    def recurrent(self, cell: Cell, return_sequences: bool = False) -> FastRNN:
        """A built layer that runs the cell on embedded events."""
        layer = FastRNN(cell, return_sequences)
        layer.build((None, None, self.settings.embedding))
        return layer

    def walk(
        self, layer: FastRNN, batch: Tensors, training: bool, at: Tensor = None, **scalars: Tensor
    ) -> tuple[State, Tensor]:
        """The layer's final states and outputs on the batch's rows, with the embedding inside its loop."""
        inputs, type_vectors = self.embedding.operands(batch), self.embedding.type_vectors
        return layer.run(encode, inputs, batch["length"], scalars, batch["type"], type_vectors, training, at=at)

    def last_outputs(self, layer: FastRNN, batch: Tensors, training: bool, **scalars: Tensor) -> Tensor:
        """The layer's h after each sample's last event, whether or not samples share rows."""
        if self.one_pass:
            return self.walk(layer, batch, training, at=batch["at"], **scalars)[1]
        states, _ = self.walk(layer, batch, training, **scalars)
        return states[0]

    # From arrays to log-odds and loss

    def call(self, batch: Tensors, training: bool = False) -> Tensor:
        paths = self.paths(self.represent(batch, training), batch.get("summaries"), training)
        return _mixed([ops.mean(members, axis=1) for members in paths])

    def paths(self, representation: Tensor, summaries: Tensor, training: bool) -> list[Tensor]:
        """`(samples, members)` log-odds from the recurrent layer, and from the summaries."""
        features: Any = self.scaling(summaries) if self.scaling else None
        if self.one_pass:
            with_state = ops.concatenate([_STATE_WEIGHT * representation, features.of_patient], axis=-1)
            paths = [self.head(with_state, training=training)]
        else:
            paths = [ops.cast(self.head(representation), "float32")]
        if self.summary_path:
            paths.append(self.summary_path(*features, training=training))
        return paths

    def training_loss(self, batch: Tensors, shift: float, samples_per_walk: float) -> tuple[Tensor, Tensor]:
        """What is minimised, and the paths' mean cross-entropy (equation 16). The last two are an `EpochPlan`'s.

        Each path learns the label on its own. Summed into one prediction, the quicker one would leave the other idle.
        """
        representation, labels = self.represent(batch, training=True), batch["label"][:, None]
        count = ops.shape(labels)[0]
        losses = []
        for log_odds in self.paths(representation[:count], batch.get("summaries"), training=True):
            losses.append(ops.mean(ops.softplus(log_odds + shift) - labels * (log_odds + shift)))

        # The more labels a walk has, the less they need the help of these two.
        objective = sum(losses)
        if self.summary_path:
            objective += _GATE_PENALTY / samples_per_walk**0.5 * self.summary_path.penalty()
        if "forecasts" in batch:
            error = _mean_square(self.forecast(representation[count:]), batch["forecasts"])
            objective += self.settings.forecast_weight / samples_per_walk * error
        return objective, sum(losses) / len(losses)

    # From samples to arrays

    def walk_first(self, samples: Samples) -> NDArray[np.int64]:
        """A number for each sample. Neighbours with the same one share a walk."""
        return walk_starts(samples) if self.one_pass else np.arange(len(samples))

    def batch(self, samples: Samples) -> dict[str, Any]:
        return padded(self._walks(samples)) | self._summaries(samples)

    def training_batch(self, samples: Samples, labels: NDArray[np.bool_], rng: np.random.Generator) -> dict[str, Any]:
        walks, targets = self._walks(samples), {"label": labels.astype(np.float32)}
        if self.one_pass and self.settings.forecast_weight:
            walks, targets["forecasts"] = with_cuts(walks, _FORECAST_CUTS, self.forecast_types, rng)
        if self.settings.type_dropout:
            walks = without_some_types(walks, self.embedding.types, self.settings.type_dropout, rng)
        return padded(walks) | self._summaries(samples) | targets

    def _walks(self, samples: Samples) -> Walks:
        return shared_walks(samples) if self.one_pass else windows(samples, self.settings.max_events or MAX_EVENTS)

    def _summaries(self, samples: Samples) -> dict[str, Any]:
        return {"summaries": summarise(samples, self.columns)} if self.scaling else {}

    # As an event model

    @classmethod
    def learn(cls, job: Job) -> Self:
        """With `job.init`, training starts from that network's weights and scaling."""
        keras.utils.set_random_seed(job.seed)
        settings = msgspec.to_builtins(job.settings)
        if earlier := require_continuable(job, cls):
            network = cls(earlier.sizes, settings, msgspec.to_builtins(earlier.columns))
            network.set_weights(earlier.get_weights())
        else:
            summarised = msgspec.to_builtins(choose_columns(job, _SUMMARISED)) if job.settings.summary_path else None
            network = cls(sizes_of(job.data.vocabulary), settings, summarised)
            network.adapt(job.data.train)
        Trainer(network, job).run()
        network.save(job.folder / WEIGHTS)
        return network

    def adapt(self, train: StoredSamples) -> None:
        """Scales the summaries, and starts the log-odds at the base rate. The paper's model does neither."""
        if not self.scaling:
            return
        spread_out = np.unique(np.linspace(0, len(train) - 1, 2048, dtype=int))
        self.scaling.adapt(table_of(train, spread_out, self.columns))
        base_rate = np.log(train.labels.sum() / (~train.labels).sum())
        for layer in (self.head, self.summary_path.readout) if self.summary_path else (self.head,):
            layer.bias.assign(np.full(layer.bias.shape, base_rate))

    def get_config(self) -> dict[str, Any]:
        summarised = {"types": self.columns.types, "categories": self.columns.categories}
        own = {"sizes": dict(self.sizes), "settings": self.settings, "summarised": summarised}
        return super().get_config() | msgspec.json.decode(msgspec.json.encode(own))  # Keras would wrap a tuple

    @classmethod
    def restore(cls, folder: Path) -> Self:
        # Not load_model, which would build whatever class the file names.
        with zipfile.ZipFile(folder / WEIGHTS) as archive:
            config = msgspec.json.decode(archive.read("config.json"))["config"]
        network = cls(config["sizes"], config["settings"], config["summarised"])
        network.load_weights(folder / WEIGHTS)
        return network

    def log_odds(self, samples: Samples) -> NDArray[np.floating]:
        return _mixed(list(self.path_log_odds(samples).T))

    def path_log_odds(self, samples: Samples) -> NDArray[np.float32]:
        """`(samples, paths)`: the recurrent path's log-odds, and the summary path's if there is one."""
        scores = np.empty((len(samples), 2 if self.summary_path else 1), np.float32)
        for piece in pieces(samples.first, samples.end, self.walk_first(samples), _SAMPLES_AT_ONCE, _WALKS_AT_ONCE):
            batch = self.batch(samples[piece])
            summaries = batch.pop("summaries", np.empty((piece.stop - piece.start, 0), np.float32))
            representation = self._represent({name: tf.constant(array) for name, array in batch.items()}).numpy()
            for start in range(0, len(summaries), _BLOCK):
                block = slice(start, start + _BLOCK)
                found = self._read_out(_as_block(representation[block]), _as_block(summaries[block]))
                scores[piece][block] = found.numpy()[: len(summaries[block])]
        return scores

    # Both are traced here and now: TensorFlow would take a process's fifth model for retracing, and warn.

    @functools.cached_property
    def _represent(self) -> Any:
        function = tf.function(lambda batch: self.represent(batch, False), autograph=False)
        return function.get_concrete_function(signature_of(padded(self._walks(Samples.blank()))))

    @functools.cached_property
    def _read_out(self) -> Callable[[Tensor, Tensor], Tensor]:
        def each_path(representation: Tensor, summaries: Tensor) -> Tensor:
            return ops.stack([ops.mean(members, axis=1) for members in self.paths(representation, summaries, False)], 1)

        representation = tf.TensorSpec((_BLOCK, self.width), self._represent.output_dtypes)
        summaries = tf.TensorSpec((_BLOCK, self.columns.width if self.scaling else 0))
        return tf.function(each_path, autograph=False).get_concrete_function(representation, summaries)


def _as_block(rows: NDArray[np.floating]) -> Tensor:
    return tf.constant(rows if len(rows) == _BLOCK else np.pad(rows, [(0, _BLOCK - len(rows)), (0, 0)]))


def _mixed(paths: list[Tensor]) -> Tensor:
    if len(paths) == 1:
        return paths[0]
    recurrent, summarised = paths
    return _RECURRENT_SHARE * recurrent + (1 - _RECURRENT_SHARE) * summarised


def _mean_square(predicted: Tensor, targets: Tensor) -> Tensor:
    """Over the targets that are not NaN."""
    known = ops.logical_not(ops.isnan(targets))
    errors = ops.where(known, predicted - targets, 0.0)
    return ops.sum(errors**2) / ops.maximum(ops.sum(ops.cast(known, errors.dtype)), 1)


def reordered(window: Tensors, positions: Tensor, length: Tensor) -> Tensors:
    """The events at `(batch, any)` positions of the window."""
    events = {name: tf.gather(window[name], positions, batch_dims=1) for name in ("type", "category", "value")}
    return events | {"length": length}
