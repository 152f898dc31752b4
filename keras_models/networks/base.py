"""What every recurrent event model has in common."""

import functools
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import msgspec
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from keras_models.dataset import in_batches
from keras_models.layers.cells import Cell, State
from keras_models.layers.embedding import EventEmbedding, encode
from keras_models.layers.fast_rnn import FastRNN
from keras_models.layers.operands import Tensor, Tensors
from keras_models.models import Job
from keras_models.settings import Settings
from keras_models.trainer import Trainer
from tfrecords_spec.batch import pack, window_batch
from tfrecords_spec.encoding import FIRST_CATEGORY, FIRST_TYPE, Sample
from tfrecords_spec.timeline import SLOTS
from tfrecords_spec.vocabulary import Vocabulary

WEIGHTS = "model.keras"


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

    def __init__(self, sizes: dict[str, int], settings: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes = sizes
        self.settings = msgspec.convert(settings, Settings)
        self.embedding = EventEmbedding(**sizes, dim=self.settings.embedding)
        self.head = keras.layers.Dense(1)  # equation 15, short of its sigmoid
        self.head.build((None, self.assemble()))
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

    def call(self, window: Tensors, training: bool = False) -> Tensor:
        return self.head(self.represent(window, training))[:, 0]

    def batch(self, samples: Sequence[Sample]) -> dict[str, Any]:
        return window_batch(pack(samples), self.settings.max_events)

    def signature(self) -> dict[str, tf.TensorSpec]:
        return {
            "type": tf.TensorSpec([None, None], tf.int32),
            "category": tf.TensorSpec([None, None, SLOTS], tf.int32),
            "value": tf.TensorSpec([None, None, SLOTS], tf.float32),
            "hours": tf.TensorSpec([None, None], tf.float32),
            "length": tf.TensorSpec([None], tf.int32),
        }

    def get_config(self) -> dict[str, Any]:
        as_json = msgspec.json.decode(msgspec.json.encode(self.settings))  # Keras would wrap a tuple
        return super().get_config() | {"sizes": dict(self.sizes), "settings": as_json}

    @classmethod
    def learn(cls, job: Job) -> Self:
        keras.utils.set_random_seed(job.seed)
        network = cls(sizes_of(job.data.vocabulary), msgspec.to_builtins(job.settings))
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

    def log_odds(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        scores = [self._score(self.batch(batch)).numpy() for batch in in_batches(samples, 256)]
        return np.concatenate([np.empty(0, np.float32), *scores])

    @functools.cached_property
    def _score(self) -> Callable[[dict[str, Any]], Tensor]:
        return tf.function(self.call, input_signature=[self.signature()], autograph=False)


def reordered(window: Tensors, positions: Tensor, length: Tensor) -> Tensors:
    """The events at `(batch, any)` positions of the window."""
    events = {name: tf.gather(window[name], positions, batch_dims=1) for name in ("type", "category", "value")}
    return events | {"length": length}
