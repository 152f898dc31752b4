"""What the run folder of an event model holds: the names of its files, and the schema of each."""

from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from hetev_core import runs
from hetev_core.cohorts import TaskSummary

KIND, ABLATION_KIND = "events", "event-ablation"

VOCABULARY = "vocabulary.json"
INSIGHTS = "insights.json"
HELD_OUT, TUNING = "held_out.parquet", "tuning.parquet"
PATIENTS = "patients.parquet"
"""Each patient's split, with a few marks of their records by which the run knows them again."""
STAYS = "stays.parquet"
"""For Table 1, a row for each stay: subject_id, stay, split, site, samples, boolean_value (whether any sample is
positive), and at its last prediction time age, sex and the last value of each common input (null if there is none)."""
INPUT_PREFIX = "input:"
"""Opens the name of each input's column in STAYS."""
EVALUATIONS = "evaluations"
"""A folder with STEM.json (an Evaluation), STEM.parquet (predictions) and STEM-stays.parquet for each other cohort."""

PROBABILITY = "predicted_boolean_probability"
PREDICTION_COLUMNS = (
    "subject_id",  # int64 where all ids are plain whole numbers, and otherwise text
    "prediction_time",
    "boolean_value",
    PROBABILITY,
    "age",  # null where unknown
    "sex",  # "F", "M" or ""
)
"""Of every file of predictions in a run folder. Rows are sorted by subject_id, then prediction_time."""
CONTEXT_COLUMNS = ("site", "stay", "outcome_time")
"""They follow in runs of format 2, as the lake's samples have them, and are null where unknown.
A cross-validated run adds `fold`, counted from 1."""


class Origin(Struct):
    """The run from which another was adapted."""

    run: str  # its folder's name
    layout: str
    lake_name: str
    lake_fingerprint: str
    how: str  # "recalibrated" or "tuned"
    checksum: int = 0  # of its record


class Recipe(Struct, kw_only=True):
    """All that decides a run. Two runs with equal recipes are the same run."""

    model: str  # a built-in model's name, or the name of the user's class
    preset: str
    task: str
    seed: int
    settings: dict[str, Any]  # only those that act on the model
    lake_fingerprint: str  # of the task in its lake
    split: str = ""  # how patients were divided, in words; empty for the lake's default
    inputs: str = "raw"  # "all" reads mapped codes as concepts and others raw; "concepts" reads concepts alone
    concepts: list[dict[str, str | None]] = []  # the user's own rows of code, concept and unit
    dropped_codes: list[str] = []  # which the user kept from the model
    allowed_codes: list[str] = []  # which the user let through although they all but decide the label
    folds: int | None = None  # with folds, HELD_OUT has every patient, and the model itself learned from them all
    init: Origin | None = None

    @property
    def name(self) -> str:
        name = f"{self.model}-{self.task}-{self.seed}"
        if self.init:
            name += f"-{self.init.how}"
        return f"{name}-{self.folds}-folds" if self.folds else name


class Epoch(Struct):
    epoch: int
    train_loss: float
    tuning_loss: float | None
    seconds: float
    events: int  # real ones, without padding


class Calibration(Struct, frozen=True):
    """From a model's log-odds to a probability."""

    slope: float = 1.0
    intercept: float = 0.0

    def log_odds(self, raw: NDArray[np.floating]) -> NDArray[np.float64]:
        return self.slope * raw.astype(np.float64) + self.intercept

    def probabilities(self, raw: NDArray[np.floating]) -> NDArray[np.float32]:
        return np.exp(-np.logaddexp(0, -self.log_odds(raw))).astype(np.float32)


class MainInput(Struct):
    """An input that records must have, much as the run saw it, for its risks to mean anything."""

    code: str  # of a type in the vocabulary, or AGE_INPUT
    weight: float  # its share of the influence of all inputs
    usual_share: float  # of the training patients, how many have it


AGE_INPUT = "(age)"


class RunRecord(Recipe, kw_only=True):
    """run.json"""

    layout: str
    lake_settings: dict[str, Any]
    cohort: TaskSummary  # with the run's own splits
    reach: int  # the most events that the model reads of a sample, counting age and sex
    lake_name: str = ""  # its folder's name
    code_layouts: list[str] = []  # whose known codes it reads as concepts
    main_inputs: list[MainInput] = []  # the weightiest first
    history: list[Epoch] = []
    best_epoch: int | None = None
    calibration: Calibration = Calibration()
    remarks: list[str] = []
    hetev_version: str = ""
    checksums: dict[str, int] = {}  # CRC-32C of each file that prediction reads
    format_version: int = runs.FORMAT_VERSION
    kind: str = KIND

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in structs.fields(Recipe)})


class NamedType(Struct):
    code: str
    description: str = ""

    @property
    def name(self) -> str:
        return self.description or self.code


class Influence(NamedType):
    mean_change: float = 0.0  # in log-odds, absolute, when every event of the type is removed


class FilterCluster(Struct):
    units: int
    types: list[NamedType]  # those that its units admit most


class Insights(Struct):
    """insights.json. Variants trained for an ablation have none, and only gated networks have the last three."""

    influence: list[Influence] = []  # the largest first
    periods_hours: list[float] = []
    open_ratios: list[float] = []
    filter_clusters: list[FilterCluster] = []


class Evaluation(Struct):
    """How a run met another cohort."""

    name: str
    layout: str
    cohort: TaskSummary | None = None  # where the cohort came from a lake
    own_patients_left_out: int = 0
    missing_inputs: list[str] = []  # whole sentences, like the next two
    shifted_inputs: list[str] = []
    remarks: list[str] = []


class ArmResult(Struct):
    series: str
    level: str | int
    seed: int
    predictions: str  # a file in the ablation's folder


class AblationRecord(Struct):
    """The run.json of an ablation's folder."""

    ablation: str
    task: str
    preset: str
    lake_fingerprint: str
    settings: dict[str, Any]
    arms: list[ArmResult]
    cautions: list[str] = []  # the task's
    format_version: int = runs.FORMAT_VERSION
    kind: str = ABLATION_KIND


def read_record(folder: Path) -> RunRecord:
    """The record of an event model's run, of any released format."""
    return runs.read_record(folder, KIND, RunRecord, "event model")


def read_ablation(folder: Path) -> AblationRecord:
    """The record of an ablation, of any released format."""
    return runs.read_record(folder, ABLATION_KIND, AblationRecord, "ablation of an event model")


def read_insights(folder: Path) -> Insights:
    """What a run learned. It is empty for a run that stores none."""
    return runs.read_json(folder / INSIGHTS, Insights) if (folder / INSIGHTS).exists() else Insights()
