"""Sorts runs into comparisons: the models that predicted the very same samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetev.reporting.bootstrap import Bootstrap
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.events.trained import Trained, grouped, labels_of
from hetev.reporting.tables import Estimate, over_seeds
from hetev_core.event_runs import Evaluation, RunRecord


@dataclass
class Entry:
    """One row of a table: the runs that differ only by seed."""

    label: str
    runs: list[Trained]
    predictions: list[Predictions]  # of each run, for the comparison's samples
    trained_on: str  # the name of the data
    evaluation: Evaluation | None = None  # for a model that was trained elsewhere

    @property
    def record(self) -> RunRecord:
        return self.runs[0].record

    @property
    def risks(self) -> list[np.ndarray]:
        return [each.probabilities for each in self.predictions]

    @property
    def tuning_auroc(self) -> Estimate | None:
        return over_seeds([run.tuning_auroc for run in self.runs])


@dataclass
class Comparison:
    """Its entries follow their tuning AUROC, with those trained elsewhere last. So the test results choose nothing."""

    task: str
    data: str  # the name of the records that the samples come from
    entries: list[Entry]

    @property
    def samples(self) -> Predictions:
        return self.entries[0].predictions[0]

    @property
    def own_entries(self) -> list[Entry]:
        """Those that were trained on other patients of the same records."""
        return [entry for entry in self.entries if entry.evaluation is None]

    @property
    def is_external(self) -> bool:
        return not self.own_entries

    @property
    def role(self) -> str:
        """Completes "the ... samples"."""
        if self.is_external:
            return "external"
        return "out-of-fold" if self.entries[0].record.folds else "held-out"

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.samples.patient, self.samples.labels)


def compare(runs: list[Trained]) -> tuple[list[Comparison], list[str]]:
    """For the runs of one task: its comparisons, the external ones last, and a sentence on each run left out."""
    groups = grouped(runs, lambda run: run.lake if run.is_export else run.held_out.samples_digest)
    development, left_out = [], []
    for name, group in zip(_data_names([group[0].record for group in groups]), groups, strict=True):
        distinct, repeats = _without_repeats(group)
        left_out += repeats
        development.append(Comparison(runs[0].record.task, name, _own_entries(distinct, name)))

    evaluated = [found for home in development for entry in home.entries for found in _evaluated(entry)]
    development = [home for home in development if not home.entries[0].runs[0].is_export]
    external = [_external(same) for same in grouped(evaluated, lambda entry: entry.predictions[0].samples_digest)]
    for namesakes in grouped(external, lambda comparison: comparison.data):
        for number, comparison in enumerate(namesakes[1:], 2):
            comparison.data += f" ({number})"
    for home in development:
        home.entries += _visitors(home, evaluated)
    return development + external, left_out


def _data_names(records: list[RunRecord]) -> list[str]:
    """The layouts if they differ, or else the lakes' names, or else numbers."""
    layouts = [record.layout for record in records]
    lakes = [record.lake_name for record in records]
    if len(records) == 1 and lakes[0] not in ("", "lake"):
        return lakes
    for names in (layouts, lakes):
        if all(names) and len(set(names)) == len(names):
            return names
    return [f"held-out set {number}" for number in range(1, len(records) + 1)]


def _without_repeats(runs: list[Trained]) -> tuple[list[Trained], list[str]]:
    kept, left_out = [], []
    for first, *repeats in grouped(runs, lambda run: (run.identity, run.record.seed)):
        kept.append(first)
        for repeat in repeats:
            left_out.append(f"{repeat.run.name} is left out: {first.run.name} has the same lake, settings and seed.")
    return kept, left_out


def _own_entries(runs: list[Trained], data: str) -> list[Entry]:
    models = grouped(sorted(runs, key=lambda run: run.record.seed), lambda run: run.identity)
    labels = labels_of([seeds[0] for seeds in models])
    entries = [
        Entry(label, seeds, [run.held_out for run in seeds], data) for label, seeds in zip(labels, models, strict=True)
    ]
    return sorted(entries, key=lambda entry: -entry.tuning_auroc.value if entry.tuning_auroc else 0)


def _evaluated(entry: Entry) -> list[Entry]:
    """An entry for each set of other samples that any of its runs was evaluated on."""
    found = [(run, evaluation, predictions) for run in entry.runs for evaluation, predictions in run.evaluations]
    found = [each for each in found if each[2].samples_digest != entry.predictions[0].samples_digest]
    entries = []
    for same_samples in grouped(found, lambda each: each[2].samples_digest):
        # A run that was evaluated twice on these samples counts once.
        latest = [repeats[-1] for repeats in grouped(same_samples, lambda each: each[0].record.seed)]
        runs, evaluations, predictions = zip(*latest, strict=True)
        entries.append(replace(entry, runs=list(runs), predictions=list(predictions), evaluation=evaluations[0]))
    return entries


def _external(entries: list[Entry]) -> Comparison:
    first = entries[0]
    assert first.evaluation is not None
    if len({entry.trained_on for entry in entries}) > 1:
        entries = [_with_origin(entry) for entry in entries]
    return Comparison(first.record.task, first.evaluation.name, entries)


def _visitors(home: Comparison, evaluated: list[Entry]) -> list[Entry]:
    """Models from elsewhere that were evaluated on all of these samples, and so can be paired with the local ones."""
    visitors = {}
    for entry in evaluated:
        if entry.trained_on == home.data:
            continue
        here = [found for each in entry.predictions if (found := each.on_samples_of(home.samples))]
        if here:
            visitor = _with_origin(replace(entry, predictions=here))
            visitors[visitor.label] = visitor
    return list(visitors.values())


def _with_origin(entry: Entry) -> Entry:
    opening = entry.label.removesuffix(")") + ", " if entry.label.endswith(")") else f"{entry.label} ("
    return replace(entry, label=f"{opening}trained on {entry.trained_on})")
