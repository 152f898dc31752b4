"""Why a run gave a patient their risk: each measurement's share of the way from a typical patient to this one.

The typical patient is of the median age. They have the measurements that most training patients have, at the same
times as this patient, each at its median or its commonest category. They have none of the rarer events.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from keras_models.shapley import Coalitions, shapley_values
from tfrecords_spec.encoding import AGE, FIRST_CATEGORY, FIRST_TYPE, SEX
from tfrecords_spec.samples import Events, Samples, select
from tfrecords_spec.vocabulary import Vocabulary

OTHERS = 0
"""In place of a type: all the measurements that have no contribution of their own."""

_MOST_NAMED = 40
_EVENTS_TO_SCORE = 12_000_000  # a few seconds' work for a network
_EVENTS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Attribution:
    """`typical + sum(contributions.values())` is the patient's log-odds."""

    typical: float
    contributions: dict[int, float]  # by encoded type, which may also be AGE, SEX or OTHERS
    exact: bool  # False where the Shapley values were estimated from a sample of orders


def attribute(
    log_odds: Callable[[Samples], NDArray[np.floating]], sample: Samples, vocabulary: Vocabulary
) -> Attribution:
    """Shares one prediction out among the patient's measurements, age and sex, as Shapley values.

    Args:
        log_odds: The model. It is only called, so any kind will do.
        sample: One sample.
        vocabulary: The run's, which says what is typical.
    """
    mixer = _Mixer(sample.separated(), vocabulary, log_odds)
    types = np.unique(mixer.own["type"])
    groups = [np.array([kind]) for kind in (AGE, SEX, *types)]
    if len(types) > _MOST_NAMED:
        # Found by each type's effect alone and by its effect last, since types can stand in for each other.
        alone, last = (mixer.effects(groups[2:], others_own) for others_own in (False, True))
        ranked = types[np.argsort(-(np.abs(alone) + np.abs(last)), kind="stable")]
        groups = [np.array([kind]) for kind in (AGE, SEX, *ranked[:_MOST_NAMED])] + [ranked[_MOST_NAMED:]]

    budget = int(np.clip(_EVENTS_TO_SCORE // max(len(mixer.own), 1), 200, 4096))
    shares = shapley_values(lambda coalitions: mixer.score(groups, coalitions), len(groups), budget)
    names = [int(group[0]) if len(group) == 1 else OTHERS for group in groups]
    return Attribution(shares.start, dict(zip(names, shares.values.tolist(), strict=True)), shares.exact)


class _Mixer:
    """Scores patients who are partly this one and partly the typical one."""

    def __init__(
        self, sample: Samples, vocabulary: Vocabulary, log_odds: Callable[[Samples], NDArray[np.floating]]
    ) -> None:
        self.sample, self.vocabulary, self.log_odds = sample, vocabulary, log_odds
        self.own = sample.events
        typical, self.typical_has = _typical_events(self.own, vocabulary)
        self.both = np.concatenate([self.own, typical])

    def score(self, groups: list[NDArray[np.int32]], coalitions: Coalitions) -> NDArray[np.float64]:
        """The log-odds for each row of `coalitions`, in which the marked groups of types are the patient's own."""
        is_own = np.zeros((len(coalitions), FIRST_TYPE + len(self.vocabulary.types)), bool)
        for group, marked in zip(groups, coalitions.T, strict=True):
            is_own[:, group] = marked[:, None]
        size = max(_EVENTS_AT_ONCE // max(len(self.own), 1), 1)
        parts = [self.log_odds(self._mixed(is_own[start : start + size])) for start in range(0, len(is_own), size)]
        return np.concatenate(parts, dtype=np.float64)

    def effects(self, groups: list[NDArray[np.int32]], others_own: bool) -> NDArray[np.float64]:
        """What switching each group does, while all the others are the patient's own or are all typical."""
        switched = np.eye(len(groups) + 1, len(groups), dtype=bool) ^ others_own
        scores = self.score(groups, switched)
        return scores[:-1] - scores[-1]

    def _mixed(self, is_own: NDArray[np.bool_]) -> Samples:
        own_event = is_own[:, self.own["type"]]
        kept = own_event | self.typical_has
        positions = np.arange(len(self.own)) + len(self.own) * ~own_event
        lengths = kept.sum(axis=1)
        end, typical_age = lengths.cumsum(), self.vocabulary.median_age
        age = np.where(is_own[:, AGE], self.sample.age, np.nan if typical_age is None else typical_age)
        return replace(
            self.sample,
            events=select(self.both, positions[kept]),
            patient=np.arange(len(is_own)),
            first=end - lengths,
            end=end,
            prediction_time=self.sample.prediction_time.repeat(len(is_own)),
            age=age.astype(np.float32),
            sex=self.sample.sex * is_own[:, SEX],  # The typical patient's is unknown.
        )


def _typical_events(events: Events, vocabulary: Vocabulary) -> tuple[Events, NDArray[np.bool_]]:
    """The typical patient's counterpart of each event, and whether they have one at all."""
    size = FIRST_TYPE + len(vocabulary.types)
    patients = max(vocabulary.patients, vocabulary.types[0].patients)  # Runs of format 1 store only the second.
    is_common, is_numeric = np.zeros(size, bool), np.zeros(size, bool)
    for kind, known in enumerate(vocabulary.types, FIRST_TYPE):
        is_common[kind] = 2 * known.patients >= patients
        is_numeric[kind] = known.scales[0] is not None and len(known.scales[0].values) > 1
    commonest = np.zeros((size, events["category"].shape[1]), np.int32)
    for number, category in reversed(list(enumerate(vocabulary.categories, FIRST_CATEGORY))):  # the commonest last
        commonest[FIRST_TYPE + category.type, category.slot] = number
    commonest[is_numeric] = 0  # A median result carries no flag.

    typical = events.copy()
    typical["value"] = np.where(np.isnan(events["value"]), np.nan, 0)  # Values are normal scores, so 0 is the median.
    typical["category"] = np.where(events["category"] == 0, 0, commonest[events["type"]])
    # An event with nothing to vary, such as being ventilated, is itself the finding.
    has_typical_form = is_common & (is_numeric | commonest.any(axis=1))
    return typical, has_typical_form[events["type"]]
