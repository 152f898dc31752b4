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

from keras_models.layers.cells import Cell, State
from keras_models.layers.embedding import EventEmbedding, encode
from keras_models.layers.fast_rnn import FastRNN
from keras_models.layers.operands import Tensor, Tensors
from keras_models.layers.summary_path import MEMBERS, SummaryPath
from keras_models.models import OWN_NETWORKS, Job
from keras_models.settings import NETWORK, Settings
from keras_models.training.augmentation import choose_events, keep_only
from keras_models.training.stored import StoredSamples
from keras_models.training.trainer import Trainer, signature_of
from tfrecords_spec.batch import Packed, as_columns, pack, window_batch
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE
from tfrecords_spec.samples import Samples
from tfrecords_spec.summaries import summarise
from tfrecords_spec.vocabulary import Vocabulary

WEIGHTS = "model.keras"
_SUMMARISED = 256
"""How many of the commonest types, and of the commonest categories, the summary path sees."""
_BATCH = 256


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
    """Takes the arrays of `batch` to log-odds. A subclass says how a window becomes one vector."""

    setting_names: tuple[str, ...] = NETWORK

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not cls.__module__.startswith("keras_models."):
            OWN_NETWORKS[cls.__name__] = cls

    def __init__(self, sizes: dict[str, int], settings: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes = sizes
        self.settings = chosen = msgspec.convert(settings, Settings)
        self.embedding = EventEmbedding(**sizes, dim=chosen.embedding, magnitudes=chosen.magnitudes)
        # Equation 15, short of its sigmoid. In float64, the size of a batch cannot show in a prediction's last digit.
        self.head = keras.layers.Dense(1, dtype="float64")
        self.head.build((None, self.assemble()))
        summarised = (
            min(_SUMMARISED, sizes["types"] - FIRST_TYPE),
            min(_SUMMARISED, sizes["categories"] - FIRST_CATEGORY),
        )
        self.summary_path = SummaryPath(*summarised) if chosen.summary_path else None
        self.built = True

    def assemble(self) -> int:
        """Makes the layers that `represent` uses, and returns the width of its result."""
        raise NotImplementedError

    def represent(self, window: Tensors, training: bool) -> Tensor:
        raise NotImplementedError

    def recurrent(self, cell: Cell, return_sequences: bool = False) -> FastRNN:
        layer = FastRNN(cell, return_sequences)
        layer.build((None, None, self.settings.embedding))
        return layer

    def walk(self, layer: FastRNN, window: Tensors, training: bool, **scalars: Tensor) -> tuple[State, Tensor]:
        """The layer's final states and outputs on the window, with the embedding inside its loop."""
        inputs, type_vectors = self.embedding.operands(window), self.embedding.type_vectors
        return layer.run(encode, inputs, window["length"], scalars, window["type"], type_vectors, training)

    def represent_with_loss(self, window: Tensors) -> tuple[Tensor, Tensor]:
        """`represent` in training, and the loss on any `extra_targets`."""
        return self.represent(window, training=True), 0.0

    def extra_targets(self, windows: Packed, kept: NDArray[np.bool_], rng: np.random.Generator) -> dict[str, Any]:
        return {}

    def call(self, batch: Tensors, training: bool = False) -> Tensor:
        paths = self.paths(self.represent(batch, training), batch, training)
        return sum(ops.mean(members, axis=1) for members in paths) / len(paths)

    def training_loss(self, batch: Tensors) -> tuple[Tensor, Tensor]:
        """What is minimised, and the paths' mean cross-entropy (equation 16).

        Each path learns the label on its own. Summed into one prediction, the quicker one would leave the other idle.
        """
        representation, extra = self.represent_with_loss(batch)
        losses = [
            ops.mean(ops.softplus(members) - batch["label"][:, None] * members)
            for members in self.paths(representation, batch, training=True)
        ]
        penalty = self.summary_path.penalty() if self.summary_path else 0
        return sum(losses) + extra + penalty, sum(losses) / len(losses)

    def paths(self, representation: Tensor, batch: Tensors, training: bool) -> list[Tensor]:
        """`(batch, members)` log-odds from the recurrent layer, and from the summaries."""
        paths = [ops.cast(self.head(representation), "float32")]
        if self.summary_path:
            paths.append(self.summary_path(batch["statistics"], batch["static"], training=training))
        return paths

    def batch(self, samples: Samples) -> dict[str, Any]:
        return window_batch(pack(samples, self.settings.max_events)) | self._summaries(samples)

    def training_batch(self, samples: Samples, labels: Any, rng: np.random.Generator) -> dict[str, Any]:
        settings, windows = self.settings, pack(samples, self.settings.max_events)
        kept, shown = np.ones(len(windows.events), bool), windows
        if settings.type_dropout:
            kept = choose_events(windows, self.embedding.types, settings.type_dropout, rng)
            shown = keep_only(windows, kept)
        targets = self.extra_targets(windows, kept, rng) | {"label": np.asarray(labels, np.float32)}
        return window_batch(shown) | self._summaries(samples) | targets

    def _summaries(self, samples: Samples) -> dict[str, Any]:
        if not (path := self.summary_path):
            return {}
        statistics, static = summarise(pack(samples, self.settings.reach), path.types, path.categories)
        return {"statistics": statistics, "static": static}

    def adapt(self, train: StoredSamples) -> None:
        """Scales the summaries, and starts their log-odds at the base rate."""
        if self.summary_path:
            spread_out = np.unique(np.linspace(0, len(train) - 1, 2048, dtype=int))
            parts = [self._summaries(batch) for batch in train[spread_out].batches(_BATCH)]
            self.summary_path.adapt(*(np.concatenate([part[name] for part in parts]) for name in parts[0]))
            base_rate = np.log(train.labels.sum() / (~train.labels).sum())
            self.head.bias.assign([base_rate])
            self.summary_path.bias.assign(np.eye(1, self.summary_path.bias.shape[1]).repeat(MEMBERS, 0) * base_rate)

    def get_config(self) -> dict[str, Any]:
        as_json = msgspec.json.decode(msgspec.json.encode(self.settings))  # Keras would wrap a tuple
        return super().get_config() | {"sizes": dict(self.sizes), "settings": as_json}

    @classmethod
    def learn(cls, job: Job) -> Self:
        keras.utils.set_random_seed(job.seed)
        network = cls(sizes_of(job.data.vocabulary), msgspec.to_builtins(job.settings))
        network.adapt(job.data.train)
        Trainer(network, job).run()
        network.save(job.folder / WEIGHTS)
        return network

    @classmethod
    def restore(cls, folder: Path) -> Self:
        # Not load_model, which would build whatever class the file names.
        with zipfile.ZipFile(folder / WEIGHTS) as archive:
            config = msgspec.json.decode(archive.read("config.json"))["config"]
        network = cls(config["sizes"], config["settings"])
        network.load_weights(folder / WEIGHTS)
        return network

    def log_odds(self, samples: Samples) -> NDArray[np.float32]:
        batches = map(self.batch, as_columns(samples).batches(_BATCH))
        scores = [self._score(tf.nest.map_structure(tf.constant, batch)).numpy() for batch in batches]
        return np.concatenate([np.empty(0, np.float32), *scores])

    @functools.cached_property
    def _score(self) -> Callable[[dict[str, Any]], Tensor]:
        # Traced here and now: TensorFlow would take a process's fifth model for retracing, and warn.
        return tf.function(lambda batch: self.call(batch), autograph=False).get_concrete_function(
            signature_of(self.batch(Samples.blank()))
        )


def reordered(window: Tensors, positions: Tensor, length: Tensor) -> Tensors:
    """The events at `(batch, any)` positions of the window."""
    events = {name: tf.gather(window[name], positions, batch_dims=1) for name in ("type", "category", "value")}
    return events | {"length": length}
