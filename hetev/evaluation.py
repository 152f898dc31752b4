"""hetev.evaluate"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from msgspec import structs

from hetev.arguments import as_lake, flag, is_lake
from hetev.prediction import Run, as_run
from hetev_core import event_runs
from hetev_core.bootstrap import Interval, MainMeasures, main_measures
from hetev_core.errors import DataError
from hetev_core.event_runs import Evaluation
from hetev_core.runs import read_kind
from hetev_core.tables import is_path
from keras_models.external import ScoredCohort, score_cohort, store_evaluation
from keras_models.run_folder import cohort_name
from keras_models.training.recipes import lake_concepts, same_task

_READING = ("column", "encoding", "date_order", "max_unreadable")
_OF_EVENTS = ("source", "labels", "task", "name", "concepts", *_READING)
_OF_TAGGERS = ("annotations", "conll", "column", "encoding")


@dataclass(frozen=True, repr=False)
class EventScores:
    """How an event model did on another cohort. Each measure has a `value`, and a 95% interval from `low` to `high`."""

    name: str
    samples: int
    positives: int
    auroc: Interval
    average_precision: Interval
    brier: Interval
    calibration_slope: Interval
    calibration_intercept: Interval
    own_patients_left_out: int
    missing_inputs: list[str]  # whole sentences, like the next two
    shifted_inputs: list[str]
    remarks: list[str]
    predictions: pa.Table

    @property
    def measures(self) -> MainMeasures:
        return MainMeasures(**{name: getattr(self, name) for name in MainMeasures.__struct_fields__})

    def __repr__(self) -> str:
        lines = [f"{self.name}: {self.positives:,} positive of {self.samples:,} samples"]
        for name, found in structs.asdict(self.measures).items():
            if isinstance(found, Interval) and found.value is not None:
                interval = "" if found.low is None else f" ({found.low:.3f} to {found.high:.3f})"
                lines.append(f"  {name} {found.value:.3f}{interval}")
        return "\n".join([*lines, *self.missing_inputs, *self.shifted_inputs, *self.remarks])


def evaluate(
    run: str | os.PathLike[str],
    source: Any = None,
    *,
    labels: Any = None,
    task: str | None = None,
    name: str | None = None,
    annotations: Any = None,
    **options: Any,
) -> Any:
    """Scores a run on other data, and keeps the result in its run folder for the report.

    An event model's own patients are left out. Inputs that are missing or shifted are named, and not refused.

    Args:
        run: The run, or its folder.
        source: For an event model: a lake, a frame of events, or the path of anything that `preprocess` reads.
        labels: A table of subject_id, prediction_time and boolean_value. By default the run's task labels the source.
        task: The lake's name for the run's task, where that differs.
        name: The cohort's title in the report. By default it is the source's name.
        annotations: For a tagger: a brat folder, a JSON Lines or CoNLL file, or a list of them.
        options: column, encoding, concepts, date_order and max_unreadable as for `predict`; for a tagger, conll.

    Returns:
        For an event model, `EventScores`. For a tagger, its counts by type of span.

    Example:
        >>> scores = hetev.evaluate("runs/a", "other-hospital/events.csv", labels="other-hospital/labels.csv")
        >>> scores.auroc.value
    """
    named = {"source": source, "labels": labels, "task": task, "name": name, "annotations": annotations}
    given = {option: value for option, value in (named | options).items() if value is not None}
    folder = Path(getattr(run, "path", run))
    is_event_run = read_kind(folder) == event_runs.KIND
    for option in given:
        if option not in (_OF_EVENTS if is_event_run else _OF_TAGGERS):
            kind = "an event model, which is scored on a SOURCE" if is_event_run else "no event model"
            raise DataError(f"{folder} holds {kind}, so it has no use for {flag(option)}.")
    if not is_event_run:
        from hetev.text.evaluation import evaluate_tagger

        return evaluate_tagger(run, given.pop("annotations", None), **given)
    if source is None:
        raise DataError(f"{folder} is scored on other records or another lake. Name them as SOURCE.")
    opened = as_run(run)
    evaluation, scored = (_on_lake if is_lake(source) else _on_records)(opened, given)
    return _finish(opened, evaluation, scored)


def _on_lake(run: Run, given: dict[str, Any]) -> tuple[Evaluation, ScoredCohort]:
    lake = as_lake(given["source"])
    reading = run.reading(**{option: given[option] for option in _READING if option in given})
    concepts = [*lake_concepts(lake), *run.concept_rows(given.get("concepts"), reading)]
    evaluation = Evaluation(given.get("name") or cohort_name(lake.path), lake.events.layout)
    if "labels" in given:
        from beam_jobs.labelling import labelled_blocks

        if "task" in given:
            raise DataError("Choose one of --task and --labels.")
        blocks = labelled_blocks(lake, given["labels"], reading)
    else:
        for option in _READING:
            if option in given and not (option == "encoding" and "concepts" in given):
                raise DataError(f"{flag(option)} says how to read raw records or --labels, and {lake.path} is a lake.")
        task = same_task(lake, given.get("task"), run.record.task)
        blocks, evaluation.cohort = lake.blocks(task), lake.events.tasks[task]
        learned, asked = run.record.cohort.definition, evaluation.cohort.definition
        if learned and asked and (learned.predict, learned.outcome) != (asked.predict, asked.outcome):
            evaluation.remarks.append(f"The run learned another task ({learned.description}) than {task}.")
    scored = score_cohort(run, run.records(blocks, lake.events.layout, concepts))
    fingerprint = evaluation.cohort.fingerprint if evaluation.cohort else ""
    evaluation.remarks += run.require_other_patients(scored.predictions, fingerprint)
    return evaluation, scored


def _on_records(run: Run, given: dict[str, Any]) -> tuple[Evaluation, ScoredCohort]:
    if "task" in given:
        raise DataError("--task chooses among a lake's tasks. Raw records get the run's own task, or --labels.")
    source = given["source"]
    reading = {option: given[option] for option in (*_READING, "concepts") if option in given}
    records = run.open(source, at=given.get("labels"), labelled=True, **reading)
    scored = score_cohort(run, records)
    remarks = [*records.remarks, *run.require_other_patients(scored.predictions)]
    name = given.get("name") or (cohort_name(os.fspath(source)) if is_path(source) else "Other records")
    return Evaluation(name, records.layout, remarks=remarks), scored


def _finish(run: Run, evaluation: Evaluation, scored: ScoredCohort) -> EventScores:
    evaluation.own_patients_left_out = scored.own_patients
    evaluation.missing_inputs = [finding.sentence for finding in scored.check.missing()]
    evaluation.shifted_inputs = [finding.sentence for finding in scored.check.shifted()]
    if scored.without_events:
        evaluation.remarks.append(
            f"Samples with no event that the run reads, which count too: {scored.without_events:,}."
        )
    if scored.check.unknown:
        evaluation.remarks.append(f"{scored.check.unknown_events()}.")
    store_evaluation(run.folder, evaluation, scored)
    remarks = list(evaluation.remarks)
    if not (run.folder / event_runs.HELD_OUT).exists():
        remarks.append(f"{run.folder} now holds these patients' ids and risks. Export it again before you share it.")
    table = scored.predictions
    measures = main_measures(
        table["subject_id"], table["boolean_value"].to_numpy(), table[event_runs.PROBABILITY].to_numpy()
    )
    return EventScores(
        name=evaluation.name,
        **structs.asdict(measures),
        own_patients_left_out=scored.own_patients,
        missing_inputs=evaluation.missing_inputs,
        shifted_inputs=evaluation.shifted_inputs,
        remarks=remarks,
        predictions=table,
    )
