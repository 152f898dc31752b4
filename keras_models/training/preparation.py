"""Making a recipe's dataset, and stopping where a model could only learn something wrong from it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.event_runs import Recipe
from hetev_core.tasks import Task
from keras_models.codes import is_named
from keras_models.prediction import input_remarks
from keras_models.training import splitting
from keras_models.training.dataset import Dataset, DatasetBuilder
from keras_models.training.giveaways import require_no_giveaway
from keras_models.training.origins import RECALIBRATED, Adaptation
from keras_models.training.recipes import settings_of
from tfrecords_spec.lake import Lake


def prepare(
    lake: Lake, recipe: Recipe, division: splitting.Division | None, scratch: Path, adaptation: Adaptation | None
) -> Dataset:
    """The encoded splits, whose events wait in nameless files under `scratch`. By default the split is the lake's."""
    samples = lake.samples(recipe.task)
    division = division or splitting.divide(samples)
    in_training = division.of_samples(samples["subject_id"], samples) == splitting.TRAIN
    _require_both_outcomes(recipe.task, np.array(samples["boolean_value"].to_numpy(), bool)[in_training])
    builder = DatasetBuilder(lake, recipe, division, reach_of(recipe, adaptation), adaptation)
    if adaptation:
        data = _encode_for_adapting(builder, adaptation, samples, scratch)
    else:
        data = builder.encode(builder.fit_vocabulary(settings_of(recipe).min_count), scratch)
    for option in recipe.allowed_codes:
        if not any(is_named(known.code, [option]) for known in data.vocabulary.types):
            raise DataError(f"--allow-code names {option!r}, which is not among the codes that the run would read.")
    allowed = [*recipe.allowed_codes, *_codes_of_outcome(lake.events.tasks[recipe.task].definition)]
    require_no_giveaway(data.train, data.vocabulary, lambda code: is_named(code, allowed))
    return data


def reach_of(recipe: Recipe, adaptation: Adaptation | None) -> int:
    """The most events that the run's model reads of a sample."""
    if adaptation and adaptation.how == RECALIBRATED:
        return adaptation.run.record.reach
    return settings_of(recipe).reach


def _encode_for_adapting(builder: DatasetBuilder, adaptation: Adaptation, samples: pa.Table, scratch: Path) -> Dataset:
    run, recipe, check = adaptation.run, builder.recipe, adaptation.run.input_check()
    remarks = run.require_other_patients(samples, recipe.lake_fingerprint)
    data = builder.encode(run.vocabulary, scratch, check)
    if left_out := builder.known_samples:
        remarks.append(f"Samples left out because {run.folder.name} learned from their patients: {left_out:,}.")
    _require_both_outcomes(recipe.task, data.train.labels, *remarks)
    # Doing without an input is just what adapting can learn. Values in another unit are all alike to the model.
    allowed = [*run.codes_of(recipe.allowed_codes), *(finding.code for finding in check.missing())]
    run.require_usable(check, allowed)
    patients = pa.concat_tables([data.patients, *adaptation.known_patients()])
    return replace(data, patients=patients, remarks=[*remarks, *input_remarks(check)])


def _codes_of_outcome(task: Task | None) -> list[str]:
    """Earlier results of the very test that a task predicts may foretell it well, and honestly."""
    codes: list[str] = []
    for condition in task.outcome.conditions if task else ():
        for names in condition.code, condition.concept:
            codes += [names] if isinstance(names, str) else names or []
    return codes


def _require_both_outcomes(task: str, labels: NDArray[np.bool_], *remarks: str) -> None:
    if not 0 < labels.sum() < len(labels):
        problem = (
            f"The training split of {task} has {labels.sum()} positives among {len(labels)} samples, and a model needs"
            " both outcomes to learn from. Use more patients, another --task, or another --split."
        )
        raise DataError(" ".join([problem, *remarks]))
