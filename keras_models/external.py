"""Judging a run on the labelled samples of another cohort."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from hetev_core.errors import DataError
from hetev_core.event_runs import EVALUATIONS, Evaluation
from hetev_core.folders import make_private, replacing
from hetev_core.progress import step
from hetev_core.runs import write_json
from keras_models import run_folder
from keras_models.input_checks import InputCheck
from keras_models.own_patients import STRANGER
from keras_models.prediction import Records, TrainedRun
from keras_models.stays import describe_stays
from tfrecords_spec.blocks import block
from tfrecords_spec.ids import output_ids


@dataclass(frozen=True)
class ScoredCohort:
    predictions: pa.Table  # with the columns of a run's own
    stays: pa.Table
    check: InputCheck
    own_patients: int  # left out
    without_events: int  # samples


def score_cohort(run: TrainedRun, records: Records) -> ScoredCohort:
    """Scores every sample but those of the run's own patients. As in its own splits, one with no events counts too."""
    check, predictions, stays, own_patients, without_events = run.input_check(), [], [], 0, 0
    with step("Scoring patients") as scoring:
        for everyone, all_samples in records.blocks:
            is_stranger = run.splits_of(everyone) == STRANGER
            own_patients += len(everyone.subject_id.filter(~is_stranger).unique())
            timelines, samples = block(everyone, all_samples.filter(is_stranger[all_samples["patient"].to_numpy()]))
            timelines = records.codes.rewrite(timelines)
            encoded = run.encode(timelines, samples, check)
            without_events += int(np.count_nonzero(encoded.samples.lengths == 0))
            with_ids = samples.append_column("subject_id", timelines.subject_id.take(samples["patient"]))
            predictions.append(run_folder.prediction_table(with_ids, encoded.samples, run.risks(encoded.samples)))
            stays.append(describe_stays(timelines, samples, encoded, run.vocabulary, None))
            scoring.advance(len(everyone))
    if not sum(map(len, predictions)):
        if own_patients:
            raise DataError(
                f"All {own_patients:,} of these patients are {run.folder}'s own. Its report has the held-out scores."
            )
        raise DataError(f"These records give no sample of {run.record.task} with a known outcome.")
    run.require_shared_vocabulary(check)
    if not check.patients:
        raise DataError("No sample has an event before its prediction time. Check the times of the labels.")
    scored = _joined(predictions).sort_by(run_folder.SAMPLE_ORDER)
    return ScoredCohort(scored, _joined(stays), check, own_patients, without_events)


def store_evaluation(folder: Path, evaluation: Evaluation, scored: ScoredCohort) -> Path:
    """Keeps an evaluation in its run's folder. It replaces only an earlier one of the same samples."""
    samples = scored.predictions.select(["subject_id", "prediction_time", "boolean_value"])
    content = hashlib.sha256("\0".join(samples["subject_id"].cast(pa.string()).to_pylist()).encode())
    for name in "prediction_time", "boolean_value":
        content.update(samples[name].to_numpy().tobytes())
    digest, home = content.hexdigest()[:8], folder / EVALUATIONS
    stem = re.sub(r"[^\w-]+", "-", evaluation.name)[:60].strip("-") + f"-{digest}"
    make_private(home)
    earlier = [file for file in home.glob(f"*-{digest}*") if not file.name.startswith(stem)]
    for name, table in (f"{stem}.parquet", scored.predictions), (f"{stem}-stays.parquet", scored.stays):
        with replacing(home / name) as draft:
            run_folder.write_table(draft, table)
    write_json(home / f"{stem}.json", evaluation)  # last, since the report looks for this file
    for file in sorted(earlier, key=lambda file: file.suffix):
        file.unlink()
    return home / f"{stem}.parquet"


def _joined(parts: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(parts)
    return table.set_column(0, "subject_id", output_ids(table["subject_id"]))
