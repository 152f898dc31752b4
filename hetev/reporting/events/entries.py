"""Trained runs, and their grouping into entries: the runs that differ only by seed."""

import json
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec import Struct

from hetev.reporting.events.predictions import Predictions
from hetev.reporting.runs import Run
from hetev.reporting.tables import Estimate, over_seeds
from hetev_core.metrics import auroc

T = TypeVar("T")
_MOST_SETTINGS_IN_LABEL = 3


class Split(Struct):
    patients: int
    samples: int
    positives: int
    events: int
    mean_span_hours: float | None


class Step(Struct):
    description: str
    remaining: int


class Cohort(Struct):
    description: str
    retrospective: bool
    flow: list[Step]
    splits: dict[str, Split]


class Epoch(Struct):
    epoch: int
    train_loss: float | None = None
    tuning_loss: float | None = None


class Record(Struct):
    model: str
    preset: str
    seed: int
    task: str
    settings: dict[str, Any]
    lake_fingerprint: str
    layout: str
    cohort: Cohort
    lake_settings: dict[str, Any] = {}
    history: list[Epoch] = []
    best_epoch: int | None = None
    remarks: list[str] = []


@dataclass
class Trained:
    run: Run
    record: Record
    held_out: Predictions
    tuning: Predictions

    @classmethod
    def read(cls, run: Run) -> "Trained":
        held_out, tuning = (Predictions.read(run.folder / f"{split}.parquet") for split in ("held_out", "tuning"))
        return cls(run, run.read(Record), held_out, tuning)

    @property
    def settings(self) -> dict[str, str]:
        """All but model, preset and seed that sets a run apart. Lakes can differ and still share held-out samples."""
        stated = {
            name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
            for name, value in sorted((self.record.lake_settings | self.record.settings).items())
            if name != "seed"
        }
        return stated | {"lake": self.record.lake_fingerprint[:8]}


@dataclass
class Entry:
    label: str
    seeds: list[Trained]
    tuning_auroc: Estimate | None


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def make_entries(runs: list[Trained]) -> tuple[list[Entry], list[str]]:
    """The entries, reference first, and a sentence on each run left out.

    The reference is helstm where there is one. The order otherwise follows the tuning split, never the held-out one.
    """
    entries, left_out = [], []
    for family in grouped(runs, lambda run: (run.record.model, run.record.preset)):
        variants = grouped(family, lambda run: (*run.settings.items(), run.record.lake_fingerprint))
        for label, variant in zip(_labels([variant[0] for variant in variants]), variants, strict=True):
            copies = grouped(sorted(variant, key=lambda run: run.record.seed), lambda run: run.record.seed)
            left_out += [
                f"{repeat.run.name} is left out: {first.run.name} has the same lake, settings and seed."
                for first, *repeats in copies
                for repeat in repeats
            ]
            seeds = [same[0] for same in copies]
            tuning_auroc = over_seeds([auroc(run.tuning.labels, run.tuning.probabilities) for run in seeds])
            entries.append(Entry(label, seeds, tuning_auroc))
    entries.sort(key=lambda entry: -entry.tuning_auroc.value if entry.tuning_auroc else 0)
    helstms = [entry for entry in entries if entry.seeds[0].record.model == "helstm"]
    reference = min(helstms, key=lambda entry: entry.seeds[0].record.preset != "default", default=entries[0])
    return [reference, *(entry for entry in entries if entry is not reference)], left_out


def _labels(variants: list[Trained]) -> list[str]:
    """For runs of one model and preset: the name, with the settings in which they differ."""
    record, settings = variants[0].record, [run.settings for run in variants]
    names = dict.fromkeys(name for stated in settings for name in stated)
    differing = [name for name in names if len({stated.get(name) for stated in settings}) > 1]
    labels = []
    for number, stated in enumerate(settings, 1):
        details = [record.preset] if record.preset != "default" else []
        if len(differing) > _MOST_SETTINGS_IN_LABEL:
            details.append(f"variant {number}")
        else:
            details += [f"{name}={stated.get(name, 'unset')}" for name in differing]
        labels.append(f"{record.model} ({', '.join(details)})" if details else record.model)
    return labels
