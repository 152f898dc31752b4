"""95% intervals from resampling patients, whose samples are not independent of each other.

A resample is a weight for each patient. So samples are summed by patient once, and one sparse product gives the sums
in many resamples. Each result here has a column for each resample, after a first column for the data as they are.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array
from threadpoolctl import threadpool_limits

from hetev_core import metrics

RESAMPLES = 1000
FEWEST_PATIENTS = 5  # in each class; with fewer, a percentile interval is far too narrow
_MOST_UNDEFINED = 0.05  # the share of resamples that may lack a value before the interval is withheld
_FEWEST_FOR_THREADS = 20_000  # values in a matrix; with fewer, threads only wait for the interpreter
_GRID_STEP = 0.1  # in log-odds


class Interval(Struct, frozen=True):
    """A measure and its 95% interval. Each is None where the data are too few to give it."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: np.ndarray) -> "Interval":
        """From a measure of the data as they are, followed by its value in each resample.

        Resamples that all agree, as when a small split holds no mistake, show no certainty and give no interval.
        """
        value, resampled = float(values[0]), values[1:]
        if np.isnan(value):
            return cls(None, None, None)
        if not len(resampled) or np.isnan(resampled).mean() > _MOST_UNDEFINED:
            return cls(value, None, None)
        low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
        return cls(value, low, high) if low < high else cls(value, None, None)


class MainMeasures(Struct, frozen=True):
    """What `hetev evaluate --json` prints for an event run."""

    samples: int
    positives: int
    auroc: Interval
    average_precision: Interval
    brier: Interval
    calibration_slope: Interval
    calibration_intercept: Interval


def main_measures(subject_ids: Any, labels: ArrayLike, probabilities: ArrayLike) -> MainMeasures:
    """Discrimination and calibration, with the intervals that the report gives for the same predictions.

    Args:
        subject_ids: Each sample's patient, as text or whole numbers in a NumPy or Arrow array.
        labels: Each sample's outcome.
        probabilities: Each sample's predicted risk.
    """
    truth, risks = metrics.as_arrays(labels, probabilities)
    resamples = Resamples(subject_ids, truth)
    auroc, average_precision = resamples.areas(risks)
    slope, intercept = resamples.calibration_line(risks)
    return MainMeasures(
        samples=len(truth),
        positives=int(truth.sum()),
        auroc=Interval.of(auroc),
        average_precision=Interval.of(average_precision),
        brier=Interval.of(resamples.means((risks - truth) ** 2)[0]),
        calibration_slope=Interval.of(slope),
        calibration_intercept=Interval.of(intercept),
    )


def number_patients(subject_ids: Any) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in ascending order, and each sample's place among them."""
    ids = subject_ids if isinstance(subject_ids, pa.ChunkedArray) else pa.array(subject_ids)
    if pa.types.is_dictionary(ids.type):
        ids = ids.cast(ids.type.value_type)
    distinct = pc.unique(ids).sort()
    return distinct, np.asarray(pc.index_in(ids, distinct))


class Resamples:
    """One set of resamples of the patients. Models that are measured on it meet the same ones, which pairs them.

    Args:
        subject_ids: Each sample's patient, as text or whole numbers.
        labels: Each sample's outcome, as booleans.
        count: How many resamples to draw. None are drawn if either outcome has under FEWEST_PATIENTS patients.
    """

    def __init__(self, subject_ids: Any, labels: np.ndarray, count: int = RESAMPLES) -> None:
        distinct, self._patient = number_patients(subject_ids)
        self.labels = labels
        self.patients = len(distinct)
        self.rarer_class_patients = min(len(np.unique(self._patient[chosen])) for chosen in (labels, ~labels))
        self._blocks = []  # each of shape (patients, resamples), and small enough to stay in the processor's cache
        if self.rarer_class_patients >= FEWEST_PATIENTS:
            random = np.random.default_rng(0)
            width = max(32, 2**18 // self.patients)
            for start in range(0, count, width):
                picks = random.integers(self.patients, size=(min(width, count - start), self.patients))
                times_picked = np.array([np.bincount(row, minlength=self.patients) for row in picks], np.uint8)
                self._blocks.append(np.ascontiguousarray(times_picked.T))

    def sums(self, *values: np.ndarray) -> np.ndarray:
        """A row for each array of one value a sample: its sum in each resample."""
        by_patient = np.array([np.bincount(self._patient, each, self.patients) for each in values], np.float64)
        return self._resample(csr_array(by_patient))

    def means(self, *values: np.ndarray) -> np.ndarray:
        """A row for each array of one value a sample: its mean in each resample."""
        sums = self.sums(*values, np.ones(len(self.labels)))
        return ratio(sums[:-1], sums[-1])

    def counts_by_bin(self, bins: np.ndarray, size: int) -> np.ndarray:
        """The negatives and the positives in each of `size` bins, in an array of shape (2, size, resamples)."""
        counts = self._by_patient(bins + size * self.labels, 2 * size, np.ones(len(bins)))
        return self._resample(counts).reshape(2, size, -1)

    def areas(self, scores: np.ndarray) -> np.ndarray:
        """Two rows: AUROC and average precision."""
        levels = metrics.rank_levels(self.labels, scores)
        # Three bands of rows count the positives, the negatives and the tied negatives of each level.
        band = np.where(self.labels, 0, 1)
        counts = self._by_patient(band * levels.size + levels.of_sample, 3 * levels.size, np.ones(len(scores)))
        counts += self._by_patient(2 * levels.size + levels.of_sample, 3 * levels.size, levels.is_tied)
        return self._resample(counts, lambda sums: np.array(metrics.areas(*sums.reshape(3, levels.size, -1))))

    def calibration_line(self, probabilities: np.ndarray) -> np.ndarray:
        """Two rows: the calibration slope and intercept.

        A regression on every sample in every resample would take minutes. So each sample is shared between its two
        neighbours on a fine grid of log-odds, and the resamples say how far the exact result moves.
        """
        if not self.rarer_class_patients:
            return np.full((2, 1), np.nan)
        x = metrics.log_odds(probabilities)
        step = min(_GRID_STEP, max(x.std() / 10, 1e-9))
        below, upper_share = np.divmod((x - x.min()) / step, 1)
        size = int(below.max()) + 2
        point = below.astype(int) + size * self.labels  # the negatives' grid, then the positives'
        on_grid = self._by_patient(point, 2 * size, 1 - upper_share)
        on_grid += self._by_patient(point + 1, 2 * size, upper_share)
        negatives, positives = self._resample(on_grid).reshape(2, size, -1)
        used = negatives[:, 0] + positives[:, 0] > 0
        grid = x.min() + step * np.flatnonzero(used)
        with threadpool_limits(1):  # these products are too thin for threads, which only wait for each other
            exact = np.array(metrics.calibration_line(x, np.ones((len(x), 1)), self.labels[:, None]))
            fitted = np.array(metrics.calibration_line(grid, (negatives + positives)[used], positives[used]))
        return np.hstack([exact, exact + fitted[:, 1:] - fitted[:, :1]])

    def _by_patient(self, bins: np.ndarray, size: int, values: np.ndarray) -> Any:
        """A sparse matrix of the sums of `values`, with a row for each bin and a column for each patient."""
        kept = np.flatnonzero(values)
        places = bins[kept], self._patient[kept]
        return coo_array((values[kept].astype(np.float64), places), (size, self.patients)).tocsr()

    def _resample(self, by_patient: Any, measure: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        """Applies `measure` to the sums of a matrix's rows, with its columns weighted as in each resample."""
        exact = measure(by_patient @ np.ones((self.patients, 1)))
        single = by_patient.astype(np.float32)  # twice as fast, and precise enough for an interval's ends

        def measure_block(block: np.ndarray) -> np.ndarray:
            return measure(single @ block.astype(np.float32))

        if single.nnz < _FEWEST_FOR_THREADS:
            return np.hstack([exact, *map(measure_block, self._blocks)])
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.hstack([exact, *pool.map(measure_block, self._blocks)])


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where `whole` is zero."""
    return part / np.where(whole > 0, whole, np.nan)
