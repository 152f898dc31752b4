"""From a lake to a finished run folder."""

from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs

from hetev_core import event_runs
from hetev_core.cohorts import SplitSummary
from hetev_core.errors import DataError
from hetev_core.event_runs import Calibration, Recipe, RunRecord
from hetev_core.folders import continue_or_restart, publishing, replacing, was_interrupted
from hetev_core.progress import step, track
from hetev_core.runs import RECORD, write_json
from keras_models import run_folder
from keras_models.calibration import FAR, fit_calibration
from keras_models.models import EventModel, Job, model_class
from keras_models.run_folder import cohort_name
from keras_models.training import splitting
from keras_models.training.dataset import Dataset, code_layouts
from keras_models.training.insights import find_insights, main_inputs, weigh_inputs
from keras_models.training.origins import RECALIBRATED, Adaptation
from keras_models.training.preparation import prepare, reach_of
from keras_models.training.recipes import settings_of
from keras_models.training.splitting import Division
from tfrecords_spec.lake import Lake


class _Fitted(NamedTuple):
    model: EventModel
    calibration: Calibration
    tuning: pa.Table  # predictions
    held_out: pa.Table
    job: Job | None  # None if only the calibration was fitted


class RunBuilder:
    """Trains runs on one lake. Runs in a row that read the same samples share their encoding."""

    def __init__(self, lake: Lake, scratch: Path, adaptation: Adaptation | None = None) -> None:
        self.lake, self.scratch, self.adaptation = lake, scratch, adaptation
        self._latest: tuple[tuple[object, ...], Dataset] | None = None

    def data(self, recipe: Recipe, division: Division | None = None) -> Dataset:
        """The recipe's samples, divided as the lake does unless `division` is given."""
        split = division.description if division else ""
        codes = recipe.inputs, recipe.concepts, recipe.dropped_codes, recipe.allowed_codes
        key = recipe.task, split, reach_of(recipe, self.adaptation), recipe.settings.get("min_count"), codes
        if self._latest is None or self._latest[0] != key:
            self._latest = None  # frees its files first
            self._latest = key, prepare(self.lake, recipe, division, self.scratch, self.adaptation)
        return self._latest[1]

    def train(
        self,
        recipe: Recipe,
        out: Path,
        division: Division | None = None,
        *,
        overwrite: bool = False,
        resume: bool = False,
        insights: bool = True,
    ) -> RunRecord:
        """Goes on from an interrupted run of the same recipe. With `resume`, a finished one is kept."""
        if not (overwrite or was_interrupted(out)) and (finished := finished_record(out)):
            if resume and finished.recipe == recipe:
                return finished
            if finished.task == recipe.task and finished.lake_fingerprint != recipe.lake_fingerprint:
                raise DataError(
                    f"{out} holds a run on another lake ({finished.layout}, fingerprint {finished.lake_fingerprint}). "
                    "Choose another --out to keep both, or pass --overwrite to replace it."
                )
        with publishing(out, RECORD, overwrite=overwrite, resumable=True, resume=resume) as draft:
            continue_or_restart(draft, recipe, overwrite=overwrite)
            with step(f"Training {recipe.name}"):
                return self._fill(draft, recipe, division, insights)

    def _fill(self, folder: Path, recipe: Recipe, division: Division | None, insights: bool) -> RunRecord:
        folds = None
        if recipe.folds:
            division = division or splitting.divide(self.lake.samples(recipe.task))
            folds = self._cross_validate(folder, recipe, division, recipe.folds)
            division = splitting.fold(division, 0, recipe.folds)
        data = self.data(recipe, division)
        model, calibration, tuning, held_out, job = self._fit(folder, recipe, data)
        summaries = data.summaries
        if folds:
            tuning, held_out = folds
            summaries = summaries | {"held_out": _pooled(summaries["train"], summaries["tuning"])}
        run_folder.write_predictions(folder / event_runs.TUNING, tuning)
        run_folder.write_predictions(folder / event_runs.HELD_OUT, held_out)
        run_folder.write_table(folder / event_runs.PATIENTS, data.patients)
        run_folder.write_table(folder / event_runs.STAYS, data.stays)
        write_json(folder / event_runs.VOCABULARY, data.vocabulary)
        changes = weigh_inputs(model, data) if insights else {}
        if insights:
            write_json(folder / event_runs.INSIGHTS, find_insights(model, calibration, changes, data))
        events = self.lake.events
        record = RunRecord(
            **structs.asdict(recipe),
            layout=events.layout,
            lake_name=cohort_name(self.lake.path),
            lake_settings=events.settings,
            cohort=structs.replace(events.tasks[recipe.task], splits=summaries),
            reach=reach_of(recipe, self.adaptation),
            code_layouts=code_layouts(self.lake, self.adaptation),
            main_inputs=main_inputs(changes, data),
            calibration=calibration,
            remarks=[*(division.remarks if division else ()), *data.remarks, *_remarks(recipe, data)],
            hetev_version=version("hetev"),
            checksums=run_folder.model_checksums(folder),
        )
        if job:
            record.history, record.best_epoch = job.history, job.best_epoch
            record.remarks += job.remarks
        write_json(folder / RECORD, record)
        return record

    def _cross_validate(
        self, folder: Path, recipe: Recipe, division: Division, folds: int
    ) -> tuple[pa.Table, pa.Table]:
        """Every fold's tuning and held-out predictions. A finished fold outlives an interruption."""
        tuning, held_out = [], []
        for number in track(range(1, folds + 1), "Folds"):
            working = folder / f".fold-{number}"
            if not (working / event_runs.HELD_OUT).exists():
                working.mkdir(exist_ok=True)
                fitted = self._fit(working, recipe, self.data(recipe, splitting.fold(division, number, folds)))
                for name, table in (event_runs.TUNING, fitted.tuning), (event_runs.HELD_OUT, fitted.held_out):
                    with replacing(working / name) as draft:
                        run_folder.write_table(draft, table.append_column("fold", pa.repeat(number, len(table))))
                del fitted  # and with it the fold's samples
            tuning.append(run_folder.read_table(working / event_runs.TUNING))
            held_out.append(run_folder.read_table(working / event_runs.HELD_OUT))
        return pa.concat_tables(tuning), pa.concat_tables(held_out)

    def _fit(self, folder: Path, recipe: Recipe, data: Dataset) -> _Fitted:
        job, labels = None, data.tuning.labels
        if self.adaptation and self.adaptation.how == RECALIBRATED:
            self.adaptation.copy_model(folder)
            model = self.adaptation.run.model
            raw = model.log_odds(data.tuning)
            train, tuning_patient = data.train, data.tuning.patient + len(data.train)
            calibration = fit_calibration(
                np.concatenate([model.log_odds(train), raw]),
                np.concatenate([train.labels, labels]),
                np.concatenate([train.patient, tuning_patient]),
                prior_spread=FAR,
            )
        else:
            job = Job(data, settings_of(recipe), recipe.seed, folder)
            if self.adaptation:
                job.init = self.adaptation.run.read_model()  # a copy, which training may change
            model = model_class(recipe.model).learn(job)
            raw, can_calibrate = model.log_odds(data.tuning), job.settings.calibrate and 0 < labels.sum() < len(labels)
            calibration = fit_calibration(raw, labels, data.tuning.patient) if can_calibrate else Calibration()
        tuning = run_folder.prediction_table(data.tuning.table, data.tuning, calibration.probabilities(raw))
        risks = calibration.probabilities(model.log_odds(data.held_out))
        held_out = run_folder.prediction_table(data.held_out.table, data.held_out, risks)
        return _Fitted(model, calibration, tuning, held_out, job)


def finished_record(folder: Path) -> RunRecord | None:
    """None unless the folder holds a finished run of an event model."""
    try:
        return event_runs.read_record(folder)
    except DataError:
        return None


def _pooled(one: SplitSummary, other: SplitSummary) -> SplitSummary:
    samples = one.samples + other.samples
    span = (one.mean_span_hours * one.samples + other.mean_span_hours * other.samples) / samples
    patients, positives = one.patients + other.patients, one.positives + other.positives
    return SplitSummary(patients, samples, positives, one.events + other.events, span)


def _remarks(recipe: Recipe, data: Dataset) -> list[str]:
    remarks, labels = [], data.tuning.labels
    if recipe.init and recipe.init.how == RECALIBRATED:
        remarks.append("Only a slope and an intercept were fitted, on the training and tuning splits together.")
    elif not len(labels):
        remarks.append("The tuning split is empty, so nothing was chosen, stopped early or calibrated by it.")
    elif labels.min() == labels.max():
        remarks.append("The tuning split has only one outcome, so it is a poor guide and nothing was calibrated.")
    if recipe.dropped_codes:
        remarks.append(f"These codes were kept from the model: {', '.join(recipe.dropped_codes)}.")
    if recipe.allowed_codes:
        remarks.append(f"These codes were allowed to all but decide the label: {', '.join(recipe.allowed_codes)}.")
    return remarks
