"""Whether records hold the inputs that a run relies on, with values like those that it learned from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hetev_core.event_runs import AGE_INPUT, MainInput
from tfrecords_spec.encoding import FIRST_TYPE, Encoded, Encoder
from tfrecords_spec.samples import Events
from tfrecords_spec.timeline import Timelines
from tfrecords_spec.vocabulary import EventType, Vocabulary

FEWEST_PATIENTS = 5
"""Fewer may lack a test, or have extreme values, for reasons of their own."""
_NOTABLE = 0.01  # inputs with less of the influence go unmentioned
_VITAL_IF_ABSENT, _VITAL_IF_ALL_ABSENT, _VITAL_IF_SHIFTED = 0.2, 0.5, 0.03  # shares of the influence
_EXTREME_SCORE = 2.33  # the lowest and the highest 1% of the training values


@dataclass(frozen=True)
class Finding:
    code: str
    weight: float
    sentence: str
    certain: bool  # there are enough patients to blame the source


def informative(events: Events, vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """Which events have a number or a known category, or are of a type that never has either."""
    bare = np.array([True] * FIRST_TYPE + [not any(known.scales) for known in vocabulary.types])
    bare[[category.type + FIRST_TYPE for category in vocabulary.categories]] = False
    value, category = events["value"].T, events["category"].T
    return bare[events["type"]] | ~np.isnan(np.fmax.reduce(value)) | (np.maximum.reduce(category) > 0)


class InputCheck:
    """Counts what the blocks of one source hold, and then says what is amiss."""

    def __init__(self, vocabulary: Vocabulary, encoder: Encoder, main_inputs: Sequence[MainInput]) -> None:
        self._vocabulary, self._encoder = vocabulary, encoder
        self._inputs = {
            main.code: main
            for main in main_inputs
            if main.weight >= _NOTABLE and (main.code == AGE_INPUT or encoder.type_of(main.code))
        }
        self.patients = 0  # with any event that the run reads
        self.known, self.unknown = Counter[str](), Counter[str]()  # events, by code
        self._having = Counter[str]()  # patients, by the run's code
        self._measured, self._extreme = Counter[str](), Counter[str]()  # patients, by the source's spelling
        self._medians: dict[str, tuple[int, float]] = {}  # in the block with most values, and how many those were

    def add(self, timelines: Timelines, encoded: Encoded) -> None:
        samples, positions = encoded
        scored = samples.lengths > 0
        self.patients += len(np.unique(samples.patient[scored]))
        self._having[AGE_INPUT] += len(np.unique(samples.patient[scored & ~np.isnan(samples.age)]))
        counts = np.bincount(timelines.code)
        used = np.flatnonzero(counts)
        spellings: dict[str, dict[str, int]] = {}
        for number, spelling in zip(used.tolist(), timelines.strings.take(used).to_pylist(), strict=True):
            known = self._type(spelling)
            (self.known if known else self.unknown)[spelling] += int(counts[number])
            if known and known.code in self._inputs:
                spellings.setdefault(known.code, {})[spelling] = number

        useful = np.flatnonzero(informative(samples.events, self._vocabulary))
        by_code = useful[np.argsort(timelines.code[positions[useful]], kind="stable")]
        bounds = timelines.code[positions[by_code]].searchsorted(np.arange(len(counts) + 1))
        for code, numbers in spellings.items():
            has_it = np.zeros(len(timelines), bool)
            for spelling, number in numbers.items():
                events = by_code[bounds[number] : bounds[number + 1]]
                patient, value = timelines.patient[positions[events]], timelines.value[0, positions[events]]
                has_it[patient] = True
                self._add_values(spelling, patient, value, samples.events["value"][events, 0])
            self._having[code] += int(has_it.sum())

    def _add_values(
        self, spelling: str, patient: NDArray[np.int32], value: NDArray[np.float32], score: NDArray[np.float32]
    ) -> None:
        known, scored = self._type(spelling), ~np.isnan(score)
        if not (known and (scale := known.scales[0]) and scored.any()):
            return
        patient, value, score = patient[scored], value[scored], score[scored]
        extreme = (value < scale.values[0]) | (value > scale.values[-1]) | (np.abs(score) > _EXTREME_SCORE)
        values, extremes = np.bincount(patient), np.bincount(patient, extreme)
        self._measured[spelling] += int(np.count_nonzero(values))
        self._extreme[spelling] += int(np.count_nonzero(2 * extremes > values))
        if extreme.sum() > self._medians.get(spelling, (0, 0))[0]:
            self._medians[spelling] = int(extreme.sum()), float(np.median(value[extreme]))

    def _type(self, code: str) -> EventType | None:
        number = self._encoder.type_of(code)
        return self._vocabulary.types[number - FIRST_TYPE] if number else None

    def _name(self, code: str) -> str:
        known = self._type(code)
        if known and known.description not in ("", code):
            return f"{known.description} ({code})"
        return "Age" if code == AGE_INPUT else code

    def missing(self) -> list[Finding]:
        """The main inputs that under a quarter as many patients have as in training."""
        found = []
        for code, main in self._inputs.items():
            having, usual = self._having[code], main.usual_share
            if having < self.patients * usual / 4:
                sentence = (
                    f"{self._name(code)} is there for {having:,} of {_patients(self.patients)},"
                    f" and was for {usual:.0%} in training."
                )
                certain = _beyond_chance(having, self.patients, min(usual, 0.75))
                if certain or (self.patients < FEWEST_PATIENTS and usual > 0.75):
                    found.append(Finding(code, main.weight, sentence, certain))
        return found

    def shifted(self) -> list[Finding]:
        """The main inputs whose values are mostly extreme in a third of the patients, as in another unit."""
        found = []
        for spelling, measured in self._measured.items():
            known, extreme = self._type(spelling), self._extreme[spelling]
            if known and (scale := known.scales[0]) and 3 * extreme >= measured:
                low, high = np.interp([-2, 2], scale.scores, scale.values)
                name = self._name(spelling) if spelling == known.code else f"{spelling}, which is read as {known.code},"
                sentence = (
                    f"{name} is about {self._medians[spelling][1]:.4g} in {extreme:,} of"
                    f" {_patients(measured)}, and was mostly from {low:.4g} to {high:.4g} in training."
                )
                certain = extreme >= FEWEST_PATIENTS and _beyond_chance(extreme, measured, 0.1)
                found.append(Finding(known.code, self._inputs[known.code].weight, sentence, certain))
        return sorted(found, key=lambda finding: -finding.weight)

    def grave(self, allowed: Sequence[str]) -> list[Finding]:
        """The findings that would make the risks wrong, but for those of `allowed` codes."""
        missing, shifted = (
            [finding for finding in findings if finding.certain and finding.code not in allowed]
            for findings in (self.missing(), self.shifted())
        )
        if sum(finding.weight for finding in missing) < _VITAL_IF_ALL_ABSENT:
            weightiest = max((main.weight for main in self._inputs.values()), default=0)
            missing = [finding for finding in missing if finding.weight >= min(weightiest, _VITAL_IF_ABSENT)]
        return missing + [finding for finding in shifted if finding.weight >= _VITAL_IF_SHIFTED]

    def unknown_events(self) -> str:
        """Says how many events are of types that the run lacks."""
        events = self.known.total() + self.unknown.total()
        examples = ", ".join(repr(code[:60]) for code, _ in self.unknown.most_common(3))
        count = f"{self.unknown.total():,} of {events:,} events are of {len(self.unknown):,} types unknown to the run"
        return f"{count}, such as {examples}" if examples else count


def _patients(count: int) -> str:
    return "1 patient" if count == 1 else f"{count:,} patients"


def _beyond_chance(count: int, trials: int, chance: float) -> bool:
    """Whether so few, or so many, would turn up less than once in a thousand times, by Chernoff's bound."""
    share = min(max(count / trials, 1e-9), 1 - 1e-9)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return bool(trials * divergence > np.log(1000))
