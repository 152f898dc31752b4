"""A run's stored predictions for one split, and what can be said from them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hetev.reporting.bootstrap import FEWEST_PATIENTS, Bootstrap
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev_core.errors import DataError
from hetev_core.runs import REMEDY

FEW_PATIENTS = 20


@dataclass
class Predictions:
    path: Path
    subjects: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    samples_digest: str  # equal for the same patients, prediction times and labels

    @classmethod
    def read(cls, path: Path) -> "Predictions":
        names = ["subject_id", "prediction_time", "boolean_value", "predicted_boolean_probability"]
        subjects, times, labels, probabilities = _read_columns(path, names)
        if labels.dtype != bool:
            raise DataError(f"{path}: boolean_value must be true or false in every row.")
        if probabilities.dtype.kind != "f" or not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise DataError(f"{path}: predicted_boolean_probability must be from 0 to 1 in every row.")
        digest = hashlib.sha256(subjects.tobytes() + times.tobytes() + labels.tobytes()).hexdigest()
        return cls(path, subjects, labels, probabilities, digest)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())

    @property
    def generated(self) -> bool:
        return len(self.subjects) > 0 and all(
            int(subject) in GENERATED_SUBJECTS for subject in (self.subjects.min(), self.subjects.max())
        )

    def ages_and_sexes(self) -> list[np.ndarray]:
        return _read_columns(self.path, ["age", "sex"])

    def alert_counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct score, highest first, with the positives and the negatives that reach it."""
        negated, group = np.unique(-self.probabilities, return_inverse=True)
        return -negated, np.bincount(group, self.labels).cumsum(), np.bincount(group, ~self.labels).cumsum()


def describe_samples(bootstrap: Bootstrap) -> str:
    labels = bootstrap.labels
    return f"{len(labels):,} held-out samples of {bootstrap.patients:,} patients, {labels.sum():,} positive"


def size_cautions(bootstrap: Bootstrap) -> list[str]:
    """Says in plain words what a held-out split is too small to show."""
    labels, rarer = bootstrap.labels, bootstrap.rarer_class_patients
    if not len(labels):
        return ["The held-out split has no samples, so there is nothing to measure the models on."]
    if not rarer:
        return [
            f"Every held-out sample is {'positive' if labels[0] else 'negative'}. AUROC, average precision and their "
            "curves compare positives with negatives, so they do not exist here. This is common with few patients: "
            "use more patients, or a larger held-out share (`hetev preprocess --split`)."
        ]
    few = f"The rarer outcome occurs in only {rarer} held-out patient{'s' * (rarer > 1)}"
    if rarer < FEWEST_PATIENTS:
        return [f"{few}: too few for an interval. The figures are mostly chance; draw no conclusion from them."]
    return [f"{few}, so the figures are rough and their intervals may be too narrow."] if rarer < FEW_PATIENTS else []


def _read_columns(path: Path, names: list[str]) -> list[np.ndarray]:
    try:
        table = pq.ParquetFile(path, page_checksum_verification=True).read(names)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise DataError(f"{path} cannot be read: it is damaged or missing. {REMEDY}") from None
    if missing := [name for name in names if name not in table.column_names]:
        raise DataError(f"{path} has no column {', '.join(missing)}. {REMEDY}")
    return [table[name].to_numpy() for name in names]
