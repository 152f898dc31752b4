"""From a lake to a finished run folder."""

import functools
from pathlib import Path

from msgspec import structs
from rich.progress import Progress

from keras_models import run_folder
from keras_models.calibration import Calibration, fit_calibration
from keras_models.dataset import Dataset, prepare
from keras_models.insights import find_insights
from keras_models.models import Job, model_class
from keras_models.run_folder import Recipe, RunRecord
from tfrecords_spec.errors import DataError
from tfrecords_spec.folders import publishing
from tfrecords_spec.lake import Lake

_RECIPE = "recipe.json"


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
        with publishing(out, run_folder.RECORD, overwrite=overwrite, resume=resume) as draft:
            if (draft / _RECIPE).exists() and run_folder.read_json(draft / _RECIPE, Recipe) != recipe:
                raise DataError(
                    f"The interrupted run of {out} had other settings or another lake."
                    " Repeat its command, or leave out --resume to start again."
                )
            run_folder.write_json(draft / _RECIPE, recipe)
            return self._fill(draft, recipe, insights)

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
        run_folder.write_json(folder / run_folder.VOCABULARY, data.vocabulary)
        if insights:
            found = find_insights(model, calibration, data, self.progress)
            run_folder.write_json(folder / run_folder.INSIGHTS, found)
        for working in [*folder.rglob("checkpoint*"), folder / _RECIPE]:
            working.unlink()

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
            history=job.history,
            best_epoch=job.best_epoch,
            calibration=calibration,
            remarks=remarks,
            checksums=run_folder.checksums(folder),
        )
        run_folder.write_json(folder / run_folder.RECORD, record)
        return record
