"""The event models by name, and what each must be able to do."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from rich.progress import Progress

    from keras_models.run_folder import Epoch
    from keras_models.settings import Settings
    from keras_models.training.dataset import Dataset
    from tfrecords_spec.encoding import Sample

MODELS = {
    "helstm": "networks.helstm:HELSTM",
    "lstm": "networks.helstm:LSTM",
    "phased-lstm": "networks.helstm:PhasedLSTM",
    "clockwork": "networks.clockwork:Clockwork",
    "retain": "networks.retain:Retain",
    "independent-lstm": "networks.independent_lstm:IndependentLSTM",
    "shared-lstm": "networks.shared_lstm:SharedLSTM",
    "logistic": "baselines.logistic:Logistic",
    "gbt": "baselines.trees:BoostedTrees",
    "ensemble": "ensemble:Ensemble",
}


@dataclass
class Job:
    """What a model trains from, and where it notes how that went."""

    data: "Dataset"
    settings: "Settings"
    seed: int
    folder: Path  # holds checkpoints meanwhile, and those of an interrupted job on `--resume`
    progress: "Progress"
    history: list["Epoch"] = field(default_factory=list)
    best_epoch: int | None = None


class EventModel(Protocol):
    @classmethod
    def learn(cls, job: Job) -> Self:
        """Trains on `job.data.train`, may choose by `job.data.tuning`, and writes its files to `job.folder`."""

    @classmethod
    def restore(cls, folder: Path) -> Self:
        """Reads those files, running no code from them."""

    def log_odds(self, samples: Sequence["Sample"]) -> "NDArray[np.floating]":
        """A sample's result does not depend on the other samples."""


def model_class(name: str) -> type[EventModel]:
    return pkgutil.resolve_name(f"keras_models.{MODELS[name]}")
