"""A trained run with all its predictions, and the names that tell runs apart."""

import json
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from msgspec import structs

from hetev.reporting.events.predictions import Predictions
from hetev.reporting.runs import Run
from hetev_core import event_runs
from hetev_core.event_runs import Evaluation, Insights, RunRecord
from hetev_core.metrics import auroc

T = TypeVar("T")
_MOST_SETTINGS_IN_LABEL = 3
# Any other field of a recipe tells runs apart as a setting does, so that a new one cannot be overlooked.
_NOT_CHOICES = {"model", "preset", "task", "seed", "settings", "lake_fingerprint", "init"}


@dataclass
class Trained:
    run: Run
    record: RunRecord
    held_out: Predictions
    tuning: Predictions
    evaluations: list[tuple[Evaluation, Predictions]]  # on other records
    is_export: bool  # so it has no held-out or tuning samples

    @classmethod
    def read(cls, run: Run, seen: dict[str, Predictions]) -> "Trained":
        """`seen` holds the samples of the runs read so far, and gains this one's."""
        record = event_runs.read_record(run.folder)
        files = [run.folder / event_runs.HELD_OUT, run.folder / event_runs.TUNING]
        is_export = not any(file.exists() for file in files)
        read = Predictions.none if is_export else Predictions.read
        held_out, tuning = (read(file).share_samples(seen) for file in files)
        evaluations = []
        for file in sorted((run.folder / event_runs.EVALUATIONS).glob("[!.]*.json")):
            evaluation = run.read(Evaluation, f"{event_runs.EVALUATIONS}/{file.name}")
            evaluations.append((evaluation, Predictions.read(file.with_suffix(".parquet")).share_samples(seen)))
        return cls(run, record, held_out, tuning, evaluations, is_export)

    @cached_property
    def insights(self) -> Insights:
        return event_runs.read_insights(self.run.folder)

    @cached_property
    def tuning_auroc(self) -> float | None:
        return auroc(self.tuning.labels, self.tuning.probabilities)

    @property
    def lake(self) -> str:
        """Equal for runs that learned from the same records and labels, whatever other tasks their lake has."""
        return self.record.lake_fingerprint

    @cached_property
    def settings(self) -> dict[str, str]:
        """The settings that act on the model, and the other choices made in training it."""
        recipe = structs.asdict(self.record.recipe)
        choices = {name: value for name, value in recipe.items() if value and name not in _NOT_CHOICES}
        if self.record.concepts:
            choices["concepts"] = f"map {zlib.crc32(json.dumps(self.record.concepts).encode()):08x}"
        return as_text(self.record.settings) | as_text(choices)

    @property
    def family(self) -> str:
        """What always shows in its label, after the model's name."""
        details = []
        if self.record.preset != "default":
            details.append(self.record.preset)
        if self.record.init:
            details.append(self.record.init.how)
        return ", ".join(details)

    @property
    def identity(self) -> Hashable:
        """Equal for runs that differ only by seed."""
        origin = self.record.init.lake_fingerprint if self.record.init else None
        settings = tuple(self.settings.items())
        return self.record.model, self.family, settings, self.lake, origin


def as_text(settings: Mapping[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for name, value in sorted(settings.items())
    }


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that share each key, in the order in which the keys first occur."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def differing(settings: list[dict[str, str]]) -> list[str]:
    """The names whose values are not the same in all."""
    names = dict.fromkeys(name for stated in settings for name in stated)
    return [name for name in names if len({stated.get(name) for stated in settings}) > 1]


def labels_of(runs: list[Trained]) -> list[str]:
    """For runs of distinct identities that share a table: the model's name, and what sets each apart."""
    several_lakes = len({run.lake for run in runs}) > 1
    labels = {}
    for kin in grouped(runs, lambda run: (run.record.model, run.family)):
        names = differing([run.settings for run in kin])
        for number, run in enumerate(kin, 1):
            details = [run.family] if run.family else []
            twins = [other for other in kin if (other.settings, other.lake) == (run.settings, run.lake)]
            if len(names) > _MOST_SETTINGS_IN_LABEL or len(twins) > 1:
                details.append(f"variant {number}")
            else:
                details += [f"{name}={run.settings.get(name, 'default')}" for name in names]
            if several_lakes:
                details.append(f"lake {run.lake[:8]}")
            labels[run.identity] = f"{run.record.model} ({', '.join(details)})" if details else run.record.model
    return [labels[run.identity] for run in runs]
