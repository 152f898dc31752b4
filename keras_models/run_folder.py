"""The files of an event model's run folder, apart from the model's own."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct, structs
from numpy.typing import NDArray

from hetev_core import runs
from hetev_core.event_runs import Calibration, Epoch
from hetev_core.runs import FORMAT_VERSION
from keras_models.models import MODELS
from keras_models.settings import Settings
from keras_models.training.dataset import StoredSamples
from tfrecords_spec.encoding import SEXES
from tfrecords_spec.manifest import TaskSummary

VOCABULARY, INSIGHTS = "vocabulary.json", "insights.json"
HELD_OUT, TUNING = "held_out.parquet", "tuning.parquet"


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
    reach: int
    history: list[Epoch]
    best_epoch: int | None
    calibration: Calibration
    remarks: list[str]
    checksums: dict[str, int]  # CRC-32C of each file that prediction reads
    format_version: int = FORMAT_VERSION
    kind: str = "events"


def read_record(folder: Path) -> RunRecord:
    record = runs.read_record(folder, "events", RunRecord, "event model")
    runs.require_known_model(folder, record.model, MODELS)
    return record


def checksums(folder: Path) -> dict[str, int]:
    """Of the vocabulary and the model's own files."""
    found = runs.checksums(folder)
    return {name: checksum for name, checksum in found.items() if name not in (INSIGHTS, HELD_OUT, TUNING)}


def verify(folder: Path, record: RunRecord) -> None:
    runs.verify(folder, record.checksums)


def write_predictions(path: Path, samples: StoredSamples, probabilities: NDArray[np.float32]) -> None:
    columns = {name: samples.table[name] for name in ("subject_id", "prediction_time", "boolean_value")} | {
        "predicted_boolean_probability": probabilities,
        "age": pa.array(samples.age, mask=np.isnan(samples.age)),
        "sex": pa.array(SEXES).take(samples.sex),
    }
    pq.write_table(pa.table(columns), path, write_page_checksum=True)
