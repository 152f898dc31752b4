"""From a lake to a finished run folder."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import structs
from numpy.typing import NDArray

from hetev_core import event_runs
from hetev_core.cohorts import SplitSummary
from hetev_core.errors import DataError
from hetev_core.event_runs import Calibration, Recipe, RunRecord
from hetev_core.folders import continue_or_restart, publishing, replacing, was_interrupted
from hetev_core.progress import step, track
from hetev_core.runs import RECORD, write_json
from keras_models import run_folder
from keras_models.calibration import FAR, fit_calibration
from keras_models.codes import is_named
from keras_models.models import EventModel, Job, model_class
from keras_models.prediction import input_remarks
from keras_models.run_folder import cohort_name
from keras_models.training import splitting
from keras_models.training.dataset import Dataset, DatasetBuilder, code_layouts
from keras_models.training.giveaways import require_no_giveaway
from keras_models.training.insights import find_insights, main_inputs, weigh_inputs
from keras_models.training.origins import RECALIBRATED, Adaptation
from keras_models.training.recipes import settings_of
from keras_models.training.splitting import Division
from tfrecords_spec.lake import Lake


class _Fitted(NamedTuple):
    model: EventModel
    calibration: Calibration
    job: Job
    tuning: pa.Table  # predictions
    held_out: pa.Table


class RunBuilder:
    """Trains runs on one lake. Runs in a row that read the same samples share their encoding."""

    def __init__(self, lake: Lake, scratch: Path, adaptation: Adaptation | None = None) -> None:
        self.lake, self.scratch, self.adaptation = lake, scratch, adaptation
        self._latest: tuple[tuple[object, ...], Dataset] | None = None

    def data(self, recipe: Recipe, division: Division | None = None) -> Dataset:
        """The recipe's samples, divided as the lake does unless `division` is given."""
        settings, split = settings_of(recipe), division.description if division else ""
        codes = recipe.inputs, recipe.concepts, recipe.dropped_codes, recipe.allowed_codes
        key = recipe.task, split, settings.reach, settings.min_count, codes
        if self._latest is None or self._latest[0] != key:
            self._latest = None  # frees its files first
            self._latest = key, self._prepare(recipe, division)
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

    def _prepare(self, recipe: Recipe, division: Division | None) -> Dataset:
        samples, settings = self.lake.samples(recipe.task), settings_of(recipe)
        division = division or splitting.divide(samples)
        in_training = division.of_samples(samples["subject_id"], samples) == splitting.TRAIN
        _require_both_outcomes(recipe.task, np.array(samples["boolean_value"].to_numpy(), bool)[in_training])
        builder = DatasetBuilder(self.lake, recipe, division, settings.reach, self.adaptation)
        if self.adaptation:
            data = self._prepare_adapting(recipe, samples, builder, self.adaptation)
        else:
            data = builder.encode(builder.fit_vocabulary(settings.min_count), self.scratch)
        for option in recipe.allowed_codes:
            if not any(is_named(known.code, [option]) for known in data.vocabulary.types):
                raise DataError(f"--allow-code names {option!r}, which is not among the codes that the run would read.")
        allowed = [*recipe.allowed_codes, *self._codes_of_outcome(recipe.task)]
        require_no_giveaway(data.train, data.vocabulary, lambda code: is_named(code, allowed))
        return data

    def _prepare_adapting(
        self, recipe: Recipe, samples: pa.Table, builder: DatasetBuilder, adaptation: Adaptation
    ) -> Dataset:
        run, check = adaptation.run, adaptation.run.input_check()
        remarks = run.require_other_patients(samples, recipe.lake_fingerprint)
        data = builder.encode(run.vocabulary, self.scratch, check)
        if builder.known_samples:
            remarks.append(
                f"Samples left out because {run.folder.name} learned from their patients: {builder.known_samples:,}."
            )
        _require_both_outcomes(recipe.task, data.train.labels, *remarks)
        # Doing without an input is just what adapting can learn. Values in another unit are all alike to the model.
        run.require_usable(check, [*recipe.allowed_codes, *(finding.code for finding in check.missing())])
        patients = pa.concat_tables([data.patients, *adaptation.known_patients()])
        return replace(data, patients=patients, remarks=[*remarks, *input_remarks(check)])

    def _codes_of_outcome(self, task: str) -> list[str]:
        """Earlier results of the very test that a task predicts may foretell it well, and honestly."""
        definition, codes = self.lake.events.tasks[task].definition, []
        for condition in definition.outcome.conditions if definition else ():
            for names in condition.code, condition.concept:
                codes += [names] if isinstance(names, str) else names or []
        return codes

    def _fill(self, folder: Path, recipe: Recipe, division: Division | None, insights: bool) -> RunRecord:
        folds = None
        if recipe.folds:
            division = division or splitting.divide(self.lake.samples(recipe.task))
            folds = self._cross_validate(folder, recipe, division, recipe.folds)
            division = splitting.fold(division, 0, recipe.folds)
        data = self.data(recipe, division)
        model, calibration, job, tuning, held_out = self._fit(folder, recipe, data)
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
            reach=job.settings.reach,
            code_layouts=code_layouts(self.lake, self.adaptation),
            main_inputs=main_inputs(changes, data),
            history=job.history,
            best_epoch=job.best_epoch,
            calibration=calibration,
            remarks=[*(division.remarks if division else ()), *data.remarks, *job.remarks, *_remarks(recipe, data)],
            hetev_version=version("hetev"),
            checksums=run_folder.model_checksums(folder),
        )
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
        job, labels = Job(data, settings_of(recipe), recipe.seed, folder), data.tuning.labels
        if self.adaptation and self.adaptation.how == RECALIBRATED:
            self.adaptation.copy_model(folder)
            model = self.adaptation.run.model
            raw = model.log_odds(data.tuning)
            both = np.concatenate([model.log_odds(data.train), raw]), np.concatenate([data.train.labels, labels])
            calibration = fit_calibration(*both, prior_spread=FAR)
        else:
            if self.adaptation:
                job.init = self.adaptation.run.read_model()  # a copy, which training may change
            model = model_class(recipe.model).learn(job)
            raw, can_calibrate = model.log_odds(data.tuning), job.settings.calibrate and 0 < labels.sum() < len(labels)
            calibration = fit_calibration(raw, labels) if can_calibrate else Calibration()
        tuning = run_folder.prediction_table(data.tuning.table, data.tuning, calibration.probabilities(raw))
        risks = calibration.probabilities(model.log_odds(data.held_out))
        held_out = run_folder.prediction_table(data.held_out.table, data.held_out, risks)
        return _Fitted(model, calibration, job, tuning, held_out)


def finished_record(folder: Path) -> RunRecord | None:
    """None unless the folder holds a finished run of an event model."""
    try:
        return event_runs.read_record(folder)
    except DataError:
        return None


def _require_both_outcomes(task: str, labels: NDArray[np.bool_], *remarks: str) -> None:
    if not 0 < labels.sum() < len(labels):
        problem = (
            f"The training split of {task} has {labels.sum()} positives among {len(labels)} samples, and a model needs"
            " both outcomes to learn from. Use more patients, another --task, or another --split."
        )
        raise DataError(" ".join([problem, *remarks]))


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
