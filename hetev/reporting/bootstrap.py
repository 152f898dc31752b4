"""Measures over a model's seeds and over resamples of patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hetev.reporting.tables import Estimate, over_seeds
from hetev_core.bootstrap import Interval, Resamples
from hetev_core.metrics import log_losses

METRICS = ("AUROC", "Average precision", "Cross-entropy")


@dataclass
class Draws:
    """One measure of one model. A row is a seed; column 0 is the data as they are, and the others are resamples."""

    values: np.ndarray

    def estimate(self) -> Estimate | None:
        """The mean over seeds, with their standard deviation and the mean's interval. None where it is undefined."""
        mean = Interval.of(self.values.mean(axis=0))
        return over_seeds(self.values[:, 0], mean.low, mean.high)

    def minus(self, other: "Draws") -> Estimate | None:
        """The paired difference from a measure on the same resamples."""
        difference = Interval.of(self.values.mean(axis=0) - other.values.mean(axis=0))
        if difference.value is None:
            return None
        return Estimate(difference.value, None, difference.low, difference.high, is_difference=True)


def by_measure(seeds: Sequence[Sequence[np.ndarray] | np.ndarray]) -> list[Draws]:
    """Turns each seed's list of measures into each measure's Draws."""
    return [Draws(np.array(values)) for values in zip(*seeds, strict=True)]


class Bootstrap(Resamples):
    """`Bootstrap(subject_ids, labels)` draws 1,000 resamples of patients, on which any number of models are scored."""

    def score(self, seeds: Sequence[np.ndarray]) -> list[Draws]:
        """AUROC, average precision and cross-entropy of one model, from each seed's probabilities."""
        return by_measure([[*self.areas(risks), *self.means(log_losses(self.labels, risks))] for risks in seeds])
