"""The training loop of every network: tf.data batches, early stopping, and a checkpoint after each epoch.

Keras' own `fit` is slower here, and its backup lacks the dropout's random state, so a resumed run would differ.
"""

import time
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.event_runs import Calibration, Epoch
from hetev_core.folders import replacing
from hetev_core.metrics import cross_entropy
from hetev_core.progress import track
from keras_models.layers.operands import Tensor, Tensors
from keras_models.models import Job
from keras_models.training.batches import EpochPlan
from keras_models.training.optimizers import optimizers_for
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import Samples

_ALONG_THE_WALK = {"type", "category", "value", "hours"}
_CHECKED_WALKS, _CHECKED_SAMPLES = 2000, 20_000


def signature_of(batch: dict[str, Any]) -> dict[str, tf.TensorSpec]:
    """Fits batches like this one, of any size and any length."""
    signature = {}
    for name, array in batch.items():
        free_axes = 2 if name in _ALONG_THE_WALK else 1
        signature[name] = tf.TensorSpec([None] * free_axes + list(array.shape[free_axes:]), array.dtype)
    return signature


class Trainer:
    """Trains a `Network` on a job's data, going on from the checkpoint in its folder if there is one."""

    def __init__(self, network: Any, job: Job) -> None:
        self.network, self.job, self.settings = network, job, job.settings
        train, tuning = job.data.train, job.data.tuning
        window_lengths = None if network.one_pass else train.lengths
        self.plan = EpochPlan(network.walk_first(train), train.labels, self.settings, window_lengths)
        self.optimizers = optimizers_for(network, self.settings, self.plan)
        checked = _a_part_of(network.walk_first(tuning)) if self.settings.thinning else np.arange(len(tuning))
        # As a plain Samples this reads nothing yet, and keeps sharing the split's file.
        self.tuning, self.tuning_labels = Samples.__getitem__(tuning, checked), tuning.labels[checked]
        self.best_weights = network.get_weights()
        self.checkpoint = job.folder / ".checkpoint.npz"
        self.signature = signature_of(network.training_batch(train[:1], train.labels[:1], np.random.default_rng(0)))
        self.step = tf.function(self._step, autograph=False).get_concrete_function(self.signature)

    def run(self) -> None:
        """Leaves the network with the weights of its best epoch."""
        job, settings = self.job, self.settings
        if self.checkpoint.exists():
            self._restore()
        while len(job.history) < min(settings.epochs, self._best_epoch() + settings.patience):
            epoch = self._epoch(len(job.history) + 1)
            moving_weights = self.network.get_weights()
            for optimizer, variables in self.optimizers:
                optimizer.finalize_variable_values(variables)  # puts the averages in, if it keeps any
            epoch.tuning_loss = self._tuning_loss(epoch.epoch)
            job.history.append(epoch)
            if self._best_epoch() == epoch.epoch:
                self.best_weights = self.network.get_weights()
            self.network.set_weights(moving_weights)
            self._save()
        job.best_epoch = self._best_epoch()
        self.network.set_weights(self.best_weights)

    def _best_epoch(self) -> int:
        """The latest whose tuning loss is within the tolerance of the lowest; so the last, with no tuning split."""
        losses = {epoch.epoch: epoch.tuning_loss or 0 for epoch in self.job.history}
        good_enough = min(losses.values(), default=0) * (1 + self.settings.tolerance)
        return max((epoch for epoch, loss in losses.items() if loss <= good_enough), default=0)

    def _epoch(self, number: int) -> Epoch:
        job, train, started = self.job, self.job.data.train, time.perf_counter()
        rng = np.random.default_rng([job.seed, number])  # of its own, so that a resumed run draws the same
        batches = self.plan.draw(rng)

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
            total += loss * len(batch["label"])
            events += int(batch["length"].numpy().sum())
        seconds = round(time.perf_counter() - started, 3)
        return Epoch(number, total / max(1, sum(map(len, batches))), None, seconds, events)

    def _tuning_loss(self, epoch: int) -> float | None:
        log_odds = self.network.log_odds(self.tuning)
        if not np.isfinite(log_odds).all():
            raise self._diverged(epoch)
        return cross_entropy(self.tuning_labels, Calibration().probabilities(log_odds))

    def _step(self, batch: Tensors) -> Tensor:
        with tf.GradientTape() as tape:
            objective, loss = self.network.training_loss(batch, self.plan.shift, self.plan.samples_per_walk)
        groups = [[variable.value for variable in variables] for _, variables in self.optimizers]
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


def _a_part_of(walk_first: NDArray[np.int64]) -> NDArray[np.intp]:
    """The positions of enough of a split's samples to follow its loss by, evenly spaced and in few walks."""
    walk = starts(walk_first).cumsum() - 1
    walks = walk.max(initial=0) + 1
    positions = np.flatnonzero(walk % (1 + walks // _CHECKED_WALKS) == 0)
    return positions[:: 1 + len(positions) // _CHECKED_SAMPLES]
