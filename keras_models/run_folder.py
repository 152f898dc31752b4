"""The files of an event model's run folder, apart from the model's own."""

from pathlib import Path
from typing import Any, TypeVar

import google_crc32c
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct, structs
from numpy.typing import NDArray

from keras_models.calibration import Calibration
from keras_models.dataset import StoredSamples
from keras_models.models import MODELS
from keras_models.settings import Settings
from tfrecords_spec.encoding import SEXES
from tfrecords_spec.errors import DataError
from tfrecords_spec.manifest import TaskSummary

FORMAT_VERSION = 1
RECORD, VOCABULARY, INSIGHTS = "run.json", "vocabulary.json", "insights.json"
HELD_OUT, TUNING = "held_out.parquet", "tuning.parquet"
T = TypeVar("T")


class Epoch(Struct):
    epoch: int
    train_loss: float
    tuning_loss: float | None
    seconds: float
    events: int  # real ones, without padding


class Recipe(Struct):
    """Two runs with equal recipes are the same run."""

    model: str
    preset: str
    task: str
    seed: int
    settings: Settings
    lake_fingerprint: str

    @property
    def name(self) -> str:
        return f"{self.model}-{self.task}-{self.seed}"

    def changed(self, **settings: Any) -> "Recipe":
        return structs.replace(self, settings=structs.replace(self.settings, **settings))


class RunRecord(Recipe):
    layout: str
    lake_settings: dict[str, Any]
    cohort: TaskSummary
    history: list[Epoch]
    best_epoch: int | None
    calibration: Calibration
    remarks: list[str]
    checksums: dict[str, int]  # CRC-32C of each file that prediction reads
    format_version: int = FORMAT_VERSION
    kind: str = "events"


class _Header(Struct):
    format_version: int
    kind: str


def read_record(folder: Path) -> RunRecord:
    if not (folder / RECORD).is_file():
        raise DataError(f"{folder} is not a run folder: it has no {RECORD}. Make one with `hetev train helstm`.")
    header = read_json(folder / RECORD, _Header)
    if header.format_version != FORMAT_VERSION:
        raise DataError(f"{folder} has format version {header.format_version}. Upgrade hetev to read it.")
    if header.kind != "events":
        raise DataError(f"{folder} holds no event model: its kind is {header.kind!r}.")
    record = read_json(folder / RECORD, RunRecord)
    if record.model not in MODELS:
        raise DataError(f"{folder} holds a model that this version of hetev lacks: {record.model!r}.")
    return record


def checksums(folder: Path) -> dict[str, int]:
    """Of the vocabulary and the model's own files."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    others = (RECORD, INSIGHTS, HELD_OUT, TUNING, ".gitignore")
    return {name: google_crc32c.value(path.read_bytes()) for name, path in files.items() if name not in others}


def verify(folder: Path, record: RunRecord) -> None:
    found = checksums(folder)
    for name, checksum in record.checksums.items():
        if found.get(name) != checksum:
            state = "damaged" if name in found else "missing"
            raise DataError(f"{folder / name} is {state}. Restore it from a copy, or train again.")


def read_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except msgspec.DecodeError as error:
        raise DataError(f"{path} is damaged ({error}). Restore it from a copy, or train again.") from None


def write_json(path: Path, content: Any) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def write_predictions(path: Path, samples: StoredSamples, probabilities: NDArray[np.float32]) -> None:
    rows = samples.rows
    columns = {
        "subject_id": rows["subject_id"],
        "prediction_time": rows["prediction_time"].astype("datetime64[us]"),
        "boolean_value": rows["label"],
        "predicted_boolean_probability": probabilities,
        "age": pa.array(rows["age"], mask=np.isnan(rows["age"])),
        "sex": pa.array(SEXES).take(rows["sex"]),
    }
    pq.write_table(pa.table(columns), path)
