"""The training loop of every network: tf.data batches, early stopping, and a checkpoint after each epoch."""

import time
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
import tensorflow as tf

from hetev_core.errors import DataError
from hetev_core.event_runs import Calibration, Epoch
from hetev_core.folders import replacing
from hetev_core.metrics import cross_entropy
from hetev_core.progress import track
from keras_models.layers.operands import Tensor, Tensors
from keras_models.models import Job
from keras_models.training.batches import epoch_batches
from keras_models.training.optimizers import optimizers_for

_ALONG_THE_WINDOW = {"type", "category", "value", "hours"}


def signature_of(batch: dict[str, Any]) -> dict[str, tf.TensorSpec]:
    """Fits batches like this one, of any size and any length."""
    free = {name: 2 if name in _ALONG_THE_WINDOW else 1 for name in batch}
    return {name: tf.TensorSpec([None] * free[name] + [*a.shape[free[name] :]], a.dtype) for name, a in batch.items()}


class Trainer:
    def __init__(self, network: Any, job: Job) -> None:
        self.network, self.job, self.settings = network, job, job.settings
        summary = network.summary_path.trainable_variables if network.summary_path else []
        recurrent = [variable for variable in network.trainable_variables if id(variable) not in map(id, summary)]
        rng = np.random.default_rng(0)
        self.optimizers = optimizers_for(recurrent, summary, self.settings, len(self._batches(rng)))
        self.best_weights = network.get_weights()
        self.checkpoint = job.folder / ".checkpoint.npz"
        self.signature = signature_of(network.training_batch(job.data.train[:1], [0], rng))
        self.step = tf.function(self._step, autograph=False).get_concrete_function(self.signature)

    def run(self) -> None:
        """Leaves the network with the weights of its best epoch."""
        job, settings = self.job, self.settings
        if self.checkpoint.exists():
            self._restore()
        while len(job.history) < min(settings.epochs, self._best_epoch() + settings.patience):
            job.history.append(self._epoch(len(job.history) + 1))
            if self._best_epoch() == len(job.history):
                self.best_weights = self.network.get_weights()
            self._save()
        job.best_epoch = self._best_epoch()
        self.network.set_weights(self.best_weights)

    def _best_epoch(self) -> int:
        """The latest whose tuning loss is within the tolerance of the lowest; so the last, with no tuning split."""
        losses = {epoch.epoch: epoch.tuning_loss or 0 for epoch in self.job.history}
        good_enough = min(losses.values(), default=0) * (1 + self.settings.tolerance)
        return max((epoch for epoch, loss in losses.items() if loss <= good_enough), default=0)

    def _batches(self, rng: np.random.Generator) -> list[Any]:
        lengths = np.minimum(self.job.data.train.lengths, self.settings.max_events)
        return epoch_batches(lengths, self.settings.batch_size, self.settings.epoch_samples, rng)

    def _epoch(self, number: int) -> Epoch:
        job, train, started = self.job, self.job.data.train, time.perf_counter()
        rng = np.random.default_rng([job.seed, number])  # of its own, so that a resumed run draws the same
        batches = self._batches(rng)

        def examples() -> Iterator[dict[str, Any]]:
            for positions in batches:
                yield self.network.training_batch(train[positions], train.labels[positions], rng)

        latest = job.history[-1].tuning_loss if job.history else None
        so_far = "" if latest is None else f" (tuning loss {latest:.4f})"
        description = f"Epoch {number} of up to {self.settings.epochs}{so_far}"
        total, events = 0.0, 0
        dataset = tf.data.Dataset.from_generator(examples, output_signature=self.signature).prefetch(2)
        options = tf.data.Options()
        # An epoch's end would wait for the tuner's thread to wake, up to as long again.
        options.autotune.enabled = False
        for batch in track(iter(dataset.with_options(options)), description, len(batches)):
            loss = float(self.step(batch))
            if not np.isfinite(loss):
                raise self._diverged(number)
            total, events = total + loss * len(batch["label"]), events + int(batch["length"].numpy().sum())
        seconds = round(time.perf_counter() - started, 3)
        log_odds = self.network.log_odds(job.data.tuning)
        if not np.isfinite(log_odds).all():
            raise self._diverged(number)
        tuning_loss = cross_entropy(job.data.tuning.labels, Calibration().probabilities(log_odds))
        return Epoch(number, total / sum(map(len, batches)), tuning_loss, seconds, events)

    def _step(self, batch: Tensors) -> Tensor:
        with tf.GradientTape() as tape:
            objective, loss = self.network.training_loss(batch)
        groups = [variables for _, variables in self.optimizers]
        gradients = tape.gradient(objective, groups, unconnected_gradients="zero")
        for (optimizer, _), group in zip(self.optimizers, gradients, strict=True):
            optimizer.apply([tf.convert_to_tensor(gradient) for gradient in group])
        return loss

    def _diverged(self, epoch: int) -> DataError:
        broken = [weight.path for weight in self.network.weights if not np.isfinite(weight.numpy()).all()]
        cause = f"{len(broken)} weight arrays overflowed, {broken[0]} first" if broken else "the log-odds overflowed"
        return DataError(
            f"The loss stopped being finite in epoch {epoch}: {cause}."
            f" Train again with a --learning-rate below {self.settings.learning_rate:g}."
        )

    def _variables(self) -> list[Any]:
        return [*self.network.variables, *(v for optimizer, _ in self.optimizers for v in optimizer.variables)]

    def _save(self) -> None:
        history = np.frombuffer(msgspec.json.encode(self.job.history), np.uint8)
        with replacing(self.checkpoint) as draft, draft.open("wb") as file:
            np.savez(file, history, *(variable.numpy() for variable in self._variables()), *self.best_weights)

    def _restore(self) -> None:
        try:
            with np.load(self.checkpoint) as stored:
                history, *arrays = stored.values()
        except (BadZipFile, EOFError, ValueError):
            raise DataError(f"{self.checkpoint} is damaged. Delete it to train from the start.") from None
        self.job.history[:] = msgspec.json.decode(history.tobytes(), type=list[Epoch])
        for variable in self._variables():
            variable.assign(arrays.pop(0))
        self.best_weights = arrays
