"""From a run and raw records to what the page of `hetev explain` shows."""

from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from beam_jobs.prediction import code_descriptions, read_patients
from hetev.reporting.explanation import Driver, Explanation
from hetev_core.errors import DataError
from keras_models.attribution import attribute, risk_over_time
from keras_models.prediction import Coverage, load_run
from keras_models.training.dataset import prediction_times
from tfrecords_spec.timeline import NO_CATEGORY, Timeline

_SHOWN = 20


def explain(folder: Path, source: str, subject: int, **reading: Any) -> Explanation:
    """Explains the patient's last prediction. `reading` holds further arguments of `read_patients`."""
    run, coverage = load_run(folder), Coverage()
    record, remarks = run.record, list[str]()
    found = list(
        read_patients(source, record.task, record.lake_settings, subject=subject, say=remarks.append, **reading)
    )
    if not found:
        raise DataError(f"Subject {subject} has no prediction time for {record.task}. Give one with --at.")
    timeline, time = found[0][0], int(prediction_times(found[0][1]).max())
    run.count(timeline, coverage)
    run.require_shared_vocabulary(coverage)
    positions, changes = attribute(run, timeline, time)
    risks = risk_over_time(run, timeline, np.append(timeline.time[positions], time))
    top = np.argsort(-np.abs(changes), kind="stable")[:_SHOWN]
    codes = [timeline.strings[code] for code in timeline.code[positions[top]]]
    names = code_descriptions(source, codes)
    drivers = [
        Driver(names[code] or code, _values(timeline, position), _moment(timeline.time[position]), float(change))
        for code, position, change in zip(codes, positions[top], changes[top], strict=True)
    ]
    unknown = f" Of the whole record, {coverage}." if coverage.unknown else ""
    remarks.append(f"The model read {len(positions):,} events, besides age and sex.{unknown}")
    return Explanation(
        subject, record.task, record.model, [(_moment(t), risk) for t, risk in risks.items()], drivers, remarks
    )


def _values(timeline: Timeline, position: int) -> str:
    numbers = [f"{value:g}" for value in timeline.value[:, position] if not np.isnan(value)]
    return ", ".join(numbers + [timeline.strings[n] for n in timeline.category[:, position] if n != NO_CATEGORY])


def _moment(time: int) -> datetime:
    return np.datetime64(int(time), "us").astype(datetime)
