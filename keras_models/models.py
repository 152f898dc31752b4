"""The event models by name, and what each must be able to do."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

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

T = TypeVar("T")
_TUNING_RATE = 1 / 10


class BuiltIn(NamedTuple):
    home: str  # below keras_models. It is imported only when needed, as TensorFlow takes seconds
    setting_names: tuple[str, ...]


MODELS = {
    "helstm": BuiltIn("networks.helstm:HELSTM", names.HELSTM),
    "lstm": BuiltIn("networks.helstm:LSTM", names.FORWARD_NETWORK),
    "phased-lstm": BuiltIn("networks.helstm:PhasedLSTM", names.PHASED_LSTM),
    "clockwork": BuiltIn("networks.clockwork:Clockwork", names.FORWARD_NETWORK),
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
    init: Any = None  # an earlier model of the same kind and vocabulary, to go on from
    history: list["Epoch"] = field(default_factory=list)
    best_epoch: int | None = None
    remarks: list[str] = field(default_factory=list)  # sentences for the user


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
        if _is_switched_off(name, msgspec.structs.asdict(settings), known):
            switches = " or ".join(switch for switch in names.NEEDS[name] if switch in known)
            raise DataError(f"The setting {name} does nothing unless {switches} is on.")
    return settings


def tuning_settings(
    model: str, earlier: Mapping[str, Any], changes: Mapping[str, Any] | None = None, preset: str = "default"
) -> Settings:
    """The settings for training a run further: its own, smaller steps, and changes that keep its shape."""
    inherited = {name: value for name, value in earlier.items() if name in setting_names(model)}
    before = settings_for(model, preset, inherited)
    given = {name.replace("-", "_"): value for name, value in (changes or {}).items() if value is not None}
    if "learning_rate" in inherited:
        inherited["learning_rate"] *= _TUNING_RATE
    settings = settings_for(model, preset, inherited | given)
    for name in names.OF_SHAPE:
        if getattr(settings, name) != getattr(before, name):
            raise DataError(f"The setting {name} must stay {getattr(before, name)}, as in the run that --init names.")
    return settings


def acting_settings(model: str, settings: Settings | Mapping[str, Any]) -> dict[str, Any]:
    """Those of the settings that act on the model, as JSON has them. This is what a run records and a report lists."""
    stated = msgspec.json.decode(msgspec.json.encode(settings))
    if model not in MODELS and model not in OWN_NETWORKS:
        return stated  # another program's network, whose run recorded only what acted
    known = setting_names(model)
    idle = {name for name in Settings.__struct_fields__ if name not in known or _is_switched_off(name, stated, known)}
    return {name: value for name, value in stated.items() if name not in idle}


def _is_switched_off(name: str, stated: Mapping[str, Any], known: tuple[str, ...]) -> bool:
    switches = [switch for switch in names.NEEDS.get(name, ()) if switch in known]
    return bool(switches) and not any(stated.get(switch, True) for switch in switches)


def require_continuable(job: Job, kind: type[T]) -> T | None:
    """The job's earlier model, if it has one, and if that is of this very class."""
    if job.init is not None and type(job.init) is not kind:
        raise DataError(
            "The run that --init names is of another model or from release 0.2.0, so it can be recalibrated but not"
            " trained further. Train it again with this release."
        )
    return job.init
