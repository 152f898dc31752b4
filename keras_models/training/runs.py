"""From a lake to a finished run folder."""

import functools
from pathlib import Path

from msgspec import structs
from rich.progress import Progress

from hetev_core.errors import DataError
from hetev_core.folders import continue_or_restart, publishing, was_interrupted
from hetev_core.runs import RECORD, read_json, write_json
from keras_models import run_folder
from keras_models.calibration import Calibration, fit_calibration
from keras_models.models import Job, model_class
from keras_models.run_folder import Recipe, RunRecord
from keras_models.training.dataset import Dataset, prepare
from keras_models.training.insights import find_insights
from tfrecords_spec.lake import Lake


class Workshop:
    """Trains runs on one lake. Runs in a row that read the same samples share their encoding."""

    def __init__(self, lake: Lake, scratch: Path, progress: Progress) -> None:
        self.lake, self.progress = lake, progress
        self._prepare = functools.lru_cache(maxsize=1)(functools.partial(prepare, lake, scratch, progress))

    def data(self, recipe: Recipe) -> Dataset:
        settings = recipe.settings
        return self._prepare(recipe.task, settings.reach, settings.min_count)

    def train(
        self, recipe: Recipe, out: Path, *, overwrite: bool = False, resume: bool = False, insights: bool = True
    ) -> RunRecord:
        """Goes on from an interrupted run of the same recipe. With `resume`, one of another recipe is an error."""
        if not (overwrite or was_interrupted(out)) and (finished := _finished(out)):
            if resume and read_json(out / RECORD, Recipe) == recipe:
                return finished
            if finished.lake_fingerprint != recipe.lake_fingerprint:
                raise DataError(
                    f"{out} holds a run on another lake ({finished.layout}, fingerprint {finished.lake_fingerprint}). "
                    "Choose another --out to keep both, or pass --overwrite to replace it."
                )
        with publishing(out, RECORD, overwrite=overwrite, resumable=True, resume=resume) as draft:
            continue_or_restart(draft, recipe, overwrite=overwrite)
            bar = self.progress.add_task(f"Training {recipe.name}", total=None)
            record = self._fill(draft, recipe, insights)
        self.progress.remove_task(bar)
        return record

    def _fill(self, folder: Path, recipe: Recipe, insights: bool) -> RunRecord:
        data = self.data(recipe)
        job = Job(data, recipe.settings, recipe.seed, folder, self.progress)
        model = model_class(recipe.model).learn(job)
        tuning, labels = model.log_odds(data.tuning), data.tuning.labels
        calibrated = recipe.settings.calibrate and 0 < labels.sum() < len(labels)
        calibration = fit_calibration(tuning, labels) if calibrated else Calibration()
        run_folder.write_predictions(folder / run_folder.TUNING, data.tuning, calibration.probabilities(tuning))
        held_out = calibration.probabilities(model.log_odds(data.held_out))
        run_folder.write_predictions(folder / run_folder.HELD_OUT, data.held_out, held_out)
        write_json(folder / run_folder.VOCABULARY, data.vocabulary)
        if insights:
            found = find_insights(model, calibration, data, self.progress)
            write_json(folder / run_folder.INSIGHTS, found)

        remarks = []
        if not len(labels):
            remarks.append("The tuning split is empty, so nothing was chosen, stopped early or calibrated by it.")
        elif labels.min() == labels.max():
            remarks.append("The tuning split has only one outcome, so it is a poor guide and nothing was calibrated.")
        events = self.lake.events
        record = RunRecord(
            **structs.asdict(recipe),
            layout=events.layout,
            lake_settings=events.settings,
            cohort=events.tasks[recipe.task],
            reach=recipe.settings.reach,
            history=job.history,
            best_epoch=job.best_epoch,
            calibration=calibration,
            remarks=remarks,
            checksums=run_folder.checksums(folder),
        )
        write_json(folder / RECORD, record)
        return record


def _finished(folder: Path) -> RunRecord | None:
    try:
        return run_folder.read_record(folder)
    except DataError:
        return None
