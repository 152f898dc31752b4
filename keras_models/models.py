"""The event models by name, and what each must be able to do."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import msgspec

from hetev_core.errors import DataError
from keras_models import settings as names
from keras_models.settings import Settings, choose_settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from hetev_core.event_runs import Epoch
    from keras_models.training.dataset import Dataset
    from tfrecords_spec.samples import Samples


class BuiltIn(NamedTuple):
    home: str  # below keras_models. It is imported only when needed, as TensorFlow takes seconds
    setting_names: tuple[str, ...]


MODELS = {
    "helstm": BuiltIn("networks.helstm:HELSTM", names.HELSTM),
    "lstm": BuiltIn("networks.helstm:LSTM", names.LSTM),
    "phased-lstm": BuiltIn("networks.helstm:PhasedLSTM", names.PHASED_LSTM),
    "clockwork": BuiltIn("networks.clockwork:Clockwork", names.NETWORK),
    "retain": BuiltIn("networks.retain:Retain", names.NETWORK),
    "independent-lstm": BuiltIn("networks.independent_lstm:IndependentLSTM", names.NETWORK),
    "shared-lstm": BuiltIn("networks.shared_lstm:SharedLSTM", names.NETWORK),
    "logistic": BuiltIn("baselines.logistic:Logistic", names.LOGISTIC),
    "gbt": BuiltIn("baselines.trees:BoostedTrees", names.TREES),
    "ensemble": BuiltIn("ensemble:Ensemble", names.ENSEMBLE),
}

OWN_NETWORKS: dict[str, Any] = {}
"""The subclasses of `Network` that the user's program has defined, by class name. Defining one enters it here."""


@dataclass
class Job:
    """What a model trains from, and where it notes how that went."""

    data: "Dataset"
    settings: Settings
    seed: int
    folder: Path  # holds checkpoints meanwhile, and those of an interrupted job on `--resume`
    progress: Any = None
    history: list["Epoch"] = field(default_factory=list)
    best_epoch: int | None = None


class EventModel(Protocol):
    @classmethod
    def learn(cls, job: Job) -> Self:
        """Trains on `job.data.train`, may choose by `job.data.tuning`, and writes its files to `job.folder`."""

    @classmethod
    def restore(cls, folder: Path) -> Self:
        """Reads those files, running no code from them."""

    def log_odds(self, samples: "Samples") -> "NDArray[np.floating]":
        """A sample's result does not depend on the other samples."""


def model_name(model: str | type) -> str:
    """Takes a model's name or class to the name that its runs record: for a user's own network, its class name."""
    if isinstance(model, str):
        if model in MODELS or model in OWN_NETWORKS:
            return model
        raise DataError(f"There is no model {model!r}. Choose from: {', '.join([*MODELS, *OWN_NETWORKS])}.")
    if isinstance(model, type):
        for name, built_in in MODELS.items():
            if f"{model.__module__}:{model.__name__}" == f"keras_models.{built_in.home}":
                return name
        if OWN_NETWORKS.get(model.__name__) is model:
            return model.__name__
        if model.__name__ in OWN_NETWORKS:
            raise DataError(
                f"A later class is also called {model.__name__}. Train that one, or give each its own name."
            )
    raise DataError(f"A model is a name or a subclass of keras_models.Network, not {model!r}.")


def model_class(name: str) -> type[EventModel]:
    """The class of a built-in model, or of a network that this program has defined. A run's name imports nothing."""
    if name in MODELS:
        return pkgutil.resolve_name(f"keras_models.{MODELS[name].home}")
    if name in OWN_NETWORKS:
        return OWN_NETWORKS[name]
    raise DataError(
        f"The model {name!r} is not part of this version of hetev. If it is your own network, use the run from Python,"
        " after defining or importing its class."
    )


def setting_names(model: str) -> tuple[str, ...]:
    """The settings that can act on a model."""
    return MODELS[model].setting_names if model in MODELS else OWN_NETWORKS[model_name(model)].setting_names


def settings_for(model: str, preset: str = "default", changes: Mapping[str, Any] | None = None) -> Settings:
    """A preset's settings with the user's changes, each of which must act on the model.

    Args:
        model: The model's name.
        preset: "default" or "paper".
        changes: Values by name. They may be text as typed after `--set`. Those that are None are left out.

    Example:
        >>> settings_for("gbt", changes={"leaves": "15"}).leaves
        15
    """
    given = {name.replace("-", "_"): value for name, value in (changes or {}).items() if value is not None}
    known = setting_names(model)
    for name in given:
        if name not in known:
            raise DataError(f"{model} has no setting {name}. Its settings are: {', '.join(sorted(known))}.")
    settings = choose_settings(preset, **given)
    for name in given:
        if name in names.NEEDS and not getattr(settings, names.NEEDS[name]):
            raise DataError(f"The setting {name} does nothing while {names.NEEDS[name]} is off.")
    if "history_events" not in known:
        return msgspec.structs.replace(
            settings, max_events=settings.max_events if "max_events" in given else settings.reach, history_events=0
        )
    return settings


def acting_settings(model: str, settings: Settings | Mapping[str, Any]) -> dict[str, Any]:
    """Those of the settings that act on the model, as JSON has them. This is what a run records and a report lists."""
    stated = msgspec.json.decode(msgspec.json.encode(settings))
    if model not in MODELS and model not in OWN_NETWORKS:
        return stated  # another program's network, whose run recorded only what acted
    known = setting_names(model)
    if "history_events" in stated and "history_events" not in known:
        stated["max_events"] = max(stated["max_events"], stated["history_events"])
    switched_off = {name for name, switch in names.NEEDS.items() if not stated.get(switch, True)}
    return {name: value for name, value in stated.items() if name in known and name not in switched_off}
