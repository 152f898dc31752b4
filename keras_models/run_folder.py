"""Writing and reading the tables of a run folder. hetev_core.event_runs has their schemas."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from hetev_core import runs
from hetev_core.errors import DataError
from hetev_core.event_runs import (
    CONTEXT_COLUMNS,
    EVALUATIONS,
    HELD_OUT,
    INSIGHTS,
    PATIENTS,
    PROBABILITY,
    STAYS,
    TUNING,
)
from tfrecords_spec.samples import Samples
from tfrecords_spec.timeline import SEXES

SAMPLE_ORDER = [("subject_id", "ascending"), ("prediction_time", "ascending")]
_NOT_THE_MODEL = (INSIGHTS, HELD_OUT, TUNING, PATIENTS, STAYS, EVALUATIONS)


def model_checksums(folder: Path) -> dict[str, int]:
    """Of the vocabulary and the model's own files, which are all that an export keeps."""
    found = runs.checksums(folder)
    return {name: checksum for name, checksum in found.items() if name.split("/")[0] not in _NOT_THE_MODEL}


def prediction_table(table: pa.Table, samples: Samples, risks: NDArray[np.float32]) -> pa.Table:
    """The columns of a run's files of predictions. `table` has the lake's columns, and a row for each sample."""
    columns = {name: table[name] for name in ("subject_id", "prediction_time", "boolean_value")}
    columns[PROBABILITY] = pa.array(risks)
    columns |= age_and_sex(samples.age, samples.sex)
    return pa.table(columns | {name: table[name] for name in CONTEXT_COLUMNS})


def age_and_sex(age: NDArray[np.float32], sex: NDArray[np.int8]) -> dict[str, pa.Array]:
    return {"age": pa.array(age, mask=np.isnan(age)), "sex": pa.array(SEXES).take(sex)}


def write_predictions(path: Path, predictions: pa.Table) -> None:
    write_table(path, predictions.sort_by(SAMPLE_ORDER))


def write_table(path: Path, table: pa.Table) -> None:
    pq.write_table(table, path, write_page_checksum=True)


def read_table(path: Path) -> pa.Table:
    try:
        return pq.ParquetFile(path, page_checksum_verification=True).read()
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise DataError(f"{path} is damaged or missing. {runs.REMEDY}") from None


def cohort_name(path: str) -> str:
    """A short title for the lake or source at a path: its own name, or its folder's if that says nothing."""
    *folders, last = (path if "://" in path else Path(path).resolve().as_posix()).rstrip("/").split("/")
    name = re.sub(r"(\.(csv|tsv|psv|txt|parquet|xlsx|zip|tar|tgz|gz))+$", "", last, flags=re.IGNORECASE)
    says_nothing = name.lower() in ("lake", "events", "data") or "*" in name
    return folders[-1] if says_nothing and folders and folders[-1] else name
