"""A file of predictions in a run folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hetev.reporting.generated import is_generated
from hetev_core.bootstrap import number_patients
from hetev_core.errors import DataError
from hetev_core.event_runs import PROBABILITY
from hetev_core.runs import REMEDY

HOUR = np.timedelta64(1, "h")


@dataclass
class Predictions:
    """Each array but `ids` has an element for each sample, in order of patient and then of time."""

    path: Path
    rows: np.ndarray | None  # where the samples are in the file; None for all, in the file's order
    ids: pa.Array  # of the patients, as text
    patient: np.ndarray  # positions in `ids`
    times: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def read(cls, path: Path) -> "Predictions":
        table = read_parquet(path, ["subject_id", "prediction_time", "boolean_value", PROBABILITY])
        labels, probabilities = table["boolean_value"].to_numpy(), table[PROBABILITY].to_numpy()
        if labels.dtype != bool:
            raise DataError(f"{path}: boolean_value must be true or false in every row.")
        if probabilities.dtype.kind != "f" or not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise DataError(f"{path}: {PROBABILITY} must be from 0 to 1 in every row.")
        ids, patient = number_patients(table["subject_id"])
        times = table["prediction_time"].to_numpy()
        stored = cls(path, None, ids.cast(pa.string()), patient, times, labels, probabilities)
        in_order = (np.diff(patient) > 0) | ((np.diff(patient) == 0) & (times[1:] >= times[:-1]))
        return stored if in_order.all() else stored.take(np.lexsort((times, patient)))

    @classmethod
    def none(cls, path: Path) -> "Predictions":
        """Stands for a file that `hetev export` left behind."""
        times = np.zeros(0, "datetime64[us]")
        return cls(path, None, pa.array([], pa.string()), np.zeros(0, int), times, np.zeros(0, bool), np.zeros(0))

    def share_samples(self, seen: dict[str, "Predictions"]) -> "Predictions":
        """Many runs predict the same samples. Those that are in `seen`, by their digest, are held only once."""
        first = seen.setdefault(self.samples_digest, self)
        self.ids, self.patient, self.times, self.labels = first.ids, first.patient, first.times, first.labels
        return self

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: np.ndarray) -> "Predictions":
        """The samples at these positions."""
        kept, patient = np.unique(self.patient[chosen], return_inverse=True)
        rows = chosen if self.rows is None else self.rows[chosen]
        columns = self.times[chosen], self.labels[chosen], self.probabilities[chosen]
        return Predictions(self.path, rows, self.ids.take(kept), patient, *columns)

    def column(self, name: str) -> pa.Array:
        """Another of the file's columns. One that it lacks is null throughout."""
        table = read_parquet(self.path, [name], optional=True)
        if name not in table.column_names:
            return pa.nulls(len(self))
        values = table[name].combine_chunks()
        return values if self.rows is None else values.take(self.rows)

    @cached_property
    def samples_digest(self) -> str:
        """Equal for the same patients, prediction times and labels."""
        digest = hashlib.sha256("\n".join(self.ids.to_pylist()).encode())
        for values in (self.patient.astype(np.int32), self.times, self.labels):
            digest.update(values.tobytes())
        return digest.hexdigest()

    def on_samples_of(self, other: "Predictions") -> "Predictions | None":
        """These predictions for just the samples of `other`, or None unless all of those are here."""
        patients = pc.index_in(other.ids, self.ids)
        if not 0 < len(other) <= len(self) or patients.null_count:
            return None
        ours, theirs = ordered_keys((self.patient, self.times), (np.asarray(patients)[other.patient], other.times))
        found = np.searchsorted(ours, theirs).clip(max=len(self) - 1)
        if (ours[found] != theirs).any() or (self.labels[found] != other.labels).any():
            return None
        return self.take(found)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())

    @property
    def generated(self) -> bool:
        return len(self.ids) > 0 and all(is_generated(subject) for subject in self.ids)

    def sums_by_threshold(self, *values: np.ndarray) -> list[np.ndarray]:
        """Each distinct probability, highest first; then each array's sum over the samples that reach it."""
        negated, group = np.unique(-self.probabilities, return_inverse=True)
        return [-negated, *(np.bincount(group, each).cumsum() for each in values)]


def ordered_keys(first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
    """For two sets of (patients, times), one number for each pair, which sorts by patient and then by time."""
    patients, times = (np.concatenate(both) for both in zip(first, second, strict=True))
    distinct_times, time_rank = np.unique(times, return_inverse=True)
    return np.split(patients.astype(np.int64) * len(distinct_times) + time_rank, [len(first[0])])


def read_parquet(path: Path, names: Sequence[str] | None = None, *, optional: bool = False) -> pa.Table:
    """The named columns of a run's file, or all of them. Unless they are `optional`, each must be there."""
    try:
        table = pq.ParquetFile(path, page_checksum_verification=True).read(names)
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise DataError(f"{path} is damaged or missing. {REMEDY}") from None
    missing = [name for name in names or () if name not in table.column_names]
    if missing and not optional:
        raise DataError(f"{path} has no column {', '.join(missing)}. {REMEDY}")
    return table
