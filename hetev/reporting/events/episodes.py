"""Predictions that repeat through a stay, seen as a ward would: days of watching, alerts, and outcomes to catch."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev.reporting.events.predictions import HOUR, Predictions

_LONGEST_WATCH_HOURS = 24  # of one prediction; a longer gap is time away
_SEPSIS_LEAD_HOURS = 6  # PhysioNet 2019's labels turn positive this long before onset


@dataclass
class Episodes:
    """Each array has an element for each sample. An outcome is an unbroken row of positive samples in a stay."""

    labels: np.ndarray
    hours: np.ndarray  # since the first sample of all
    starts_stay: np.ndarray
    watched_hours: np.ndarray  # until the stay's next prediction
    starts_outcome: np.ndarray
    hours_to_outcome: np.ndarray  # for positives; NaN for the others
    outcome_times_known: bool  # if not, an outcome is timed at its last positive sample

    @classmethod
    def of(cls, samples: Predictions) -> "Episodes | None":
        """None unless the typical stay has several predictions, at most a day apart."""
        if len(samples) < 2 * len(samples.ids) or not len(samples):
            return None
        hours = (samples.times - samples.times.min()) / HOUR
        stay = np.asarray(pc.fill_null(samples.column("stay").cast(pa.int64()), -1))
        starts_stay = _changes(samples.patient) | _changes(stay)
        if len(samples) < 2 * starts_stay.sum():
            return None
        gaps, is_last = np.diff(hours, append=np.nan), np.roll(starts_stay, -1)
        usual_gap = np.median(gaps[~is_last])
        if not 0 < usual_gap <= _LONGEST_WATCH_HOURS:
            return None
        watched = np.where(is_last | (gaps > _LONGEST_WATCH_HOURS), usual_gap, gaps)

        labels = samples.labels
        outcome_times = samples.column("outcome_time").cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        known = bool(labels.any()) and not np.isnat(outcome_times[labels]).any()
        starts_outcome = labels & (starts_stay | _changes(labels))
        if known:
            starts_outcome |= labels & _changes(outcome_times)
            ahead = (outcome_times - samples.times) / HOUR
        else:
            starts = np.flatnonzero(starts_outcome | ~labels)
            last_hours = np.maximum.reduceat(hours, starts)
            ahead = np.repeat(last_hours, np.diff(starts, append=len(hours))) - hours
        return cls(labels, hours, starts_stay, watched, starts_outcome, np.where(labels, ahead, np.nan), known)

    def new_alerts(self, flagged: np.ndarray) -> np.ndarray:
        """Marks the first sample of each unbroken row of flagged ones."""
        return flagged & (self.starts_stay | _changes(flagged))

    def warnings(self, flagged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each outcome's first sample: whether it was caught, and by how many hours. Both are zero elsewhere.

        Only an alert on a positive sample counts. An earlier one was a false alarm by the task's own definition.
        """
        in_time = self.hours_to_outcome > 0 if self.outcome_times_known else self.labels
        starts = np.flatnonzero(self.starts_outcome)
        caught, warning = np.zeros(len(flagged)), np.zeros(len(flagged))
        if len(starts):
            earliest = np.maximum.reduceat(np.where(flagged & in_time, self.hours_to_outcome, -1), starts)
            caught[starts], warning[starts] = earliest >= 0, np.maximum(earliest, 0)
        return caught, warning

    def sepsis_gains(self) -> np.ndarray | None:
        """What an alert earns over silence in PhysioNet 2019's utility score. None for labels of another kind."""
        label_falls_back = ~self.labels & ~self.starts_stay & _changes(self.labels)
        if np.median(self.watched_hours) != 1 or label_falls_back.any():
            return None
        if self.outcome_times_known and np.median(self.hours_to_outcome[self.starts_outcome]) != _SEPSIS_LEAD_HOURS:
            return None
        first_positive = np.minimum.reduceat(
            np.where(self.labels, self.hours, np.inf), np.flatnonzero(self.starts_stay)
        )
        # Minus infinity in a stay without sepsis, where every alert costs what a far too early one does.
        after_onset = self.hours - first_positive[self.starts_stay.cumsum() - 1] - _SEPSIS_LEAD_HOURS
        alert = np.interp(after_onset, [-12.3, -6, 3], [-0.05, 1, 0])
        silence = np.interp(after_onset, [-6, 3], [0, -2], right=0)
        return alert - silence


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each element differs from the one before. The first does."""
    return np.append(True, values[1:] != values[:-1])
