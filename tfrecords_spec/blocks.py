"""A block of patients with their samples: what a lake, a source and a table in memory all give to a model."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from hetev_core.errors import DataError
from tfrecords_spec.coded import MISSING, integers
from tfrecords_spec.timeline import Timeline, Timelines

SAMPLES = pa.schema(
    [
        ("patient", pa.int32()),  # the row in the block's Timelines
        ("prediction_time", pa.timestamp("us")),  # events known at this very instant are included
        ("boolean_value", pa.bool_()),  # null where unknown, like all that follow
        ("split", pa.string()),  # the lake's default
        ("site", pa.string()),
        ("stay", pa.int32()),  # which of the patient's ICU stays or admissions, counted from 0
        ("outcome_time", pa.timestamp("us")),  # when a positive's outcome happened
    ]
)

Block = tuple[Timelines, pa.Table]
"""The table has the schema SAMPLES, and is sorted by patient and prediction_time. Every patient has a sample."""


def sample_table(**columns: Any) -> pa.Table:
    """Columns of SAMPLES as a table. Those that are not given are null, as is MISSING in an array of int64."""
    length, arrays = len(columns["patient"]), []
    for field in SAMPLES:
        column = columns.get(field.name, pa.nulls(length))
        if isinstance(column, np.ndarray):
            column = pa.array(column, mask=column == MISSING if column.dtype == np.int64 else None)
        arrays.append(column.cast(field.type))
    return pa.table(arrays, schema=SAMPLES)


def block(timelines: Timelines, samples: pa.Table) -> Block:
    """Sorts the samples, and leaves out the patients who have none."""
    samples = samples.sort_by([("patient", "ascending"), ("prediction_time", "ascending")]).combine_chunks()
    patient = samples["patient"].to_numpy()
    has_samples = np.bincount(patient, minlength=len(timelines)) > 0
    if has_samples.all():
        return timelines, samples
    renumbered = np.cumsum(has_samples, dtype=np.int32) - 1
    return timelines.take(np.flatnonzero(has_samples)), samples.set_column(0, "patient", pa.array(renumbered[patient]))


def at_latest(timelines: Timelines) -> Block:
    """One sample for each patient who has events, at the last of them."""
    patient = np.flatnonzero(np.diff(timelines.bounds))
    latest = timelines.time[timelines.bounds[patient + 1] - 1]
    return block(timelines, sample_table(patient=patient, prediction_time=latest))


def at_times(timelines: Timelines, times: pa.Table, name: str = "`at`") -> Block:
    """A sample for each row of a typed table of subject_id, prediction_time and, optionally, boolean_value."""
    subjects = times["subject_id"].cast(pa.string()).combine_chunks()
    patient = timelines.rows_of(subjects, prediction_times(times))
    if (patient < 0).any():
        raise DataError(f"{name} names subject {subjects[patient.argmin()]}, of whom there are no records.")
    given = {column: times[column] for column in ("prediction_time", "boolean_value") if column in times.column_names}
    return block(timelines, sample_table(patient=patient, **given))


def prediction_times(samples: pa.Table) -> np.ndarray:
    """In microseconds."""
    return integers(samples["prediction_time"].combine_chunks())


def patient_by_patient(blocks: Iterable[Block], *, text_ids: bool = False) -> Iterator[tuple[Timeline, pa.Table]]:
    """Each patient's Timeline and samples, with `subject_id` in the place of `patient`."""
    for timelines, samples in blocks:
        patient = samples["patient"].to_numpy()
        bounds = patient.searchsorted(np.arange(len(timelines) + 1)).tolist()
        each = list(timelines.each(text_ids=text_ids))
        ids = pa.array([timeline.subject_id for timeline in each])
        samples = samples.set_column(0, "subject_id", ids.take(patient))
        for row, timeline in enumerate(each):
            yield timeline, samples.slice(bounds[row], bounds[row + 1] - bounds[row])
