"""Each model's main measures, every pair's difference, and the sentence that says which model leads."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hetev.reporting.bootstrap import Bootstrap, Draws, by_measure
from hetev.reporting.events.comparisons import Comparison
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Estimate, Table, number_text, over_seeds
from hetev.reporting.wording import counted, listed
from hetev_core.bootstrap import RESAMPLES
from hetev_core.metrics import calibration_error, log_losses

MAIN = ("AUROC", "Average precision", "Brier score", "Calibration slope", "Calibration intercept")
_MEASURES = (*MAIN, "Cross-entropy")
_COMPARED = ("AUROC", "Average precision", "Brier score", "Cross-entropy")
_MOST_RIVALS_NAMED = 3
_TIE = 0.00005  # in AUROC. Recalibration keeps the order of risks only up to rounding

INTERVALS = f"In brackets, the 95% interval from {RESAMPLES:,} resamples of patients."
SEEDS = "Values are means over seeds, ± their standard deviation."
IDEALS = "Good calibration has slope 1 and intercept 0."
PAIRED = (
    "Both sides meet the same resamples of patients, and bold marks a 95% interval that excludes zero. Intervals "
    "leave out the variation between seeds and are not adjusted for multiple comparisons."
)


@dataclass
class Performance:
    comparison: Comparison
    measures: dict[str, dict[str, Draws]]  # by the entry's label, then by the measure's name

    @classmethod
    def of(cls, comparison: Comparison) -> "Performance":
        measures = {}
        for entry in comparison.entries:
            seeds = [_measure(comparison.bootstrap, risks) for risks in entry.risks]
            measures[entry.label] = dict(zip(_MEASURES, by_measure(seeds), strict=True))
        return cls(comparison, measures)

    def estimates(self, label: str, names: tuple[str, ...] = MAIN) -> list[Estimate | None]:
        return [self.measures[label][name].estimate() for name in names]

    def gap(self, label: str, other: str, name: str = "AUROC") -> Estimate | None:
        return self.measures[label][name].minus(self.measures[other][name])

    @property
    def has_seeds(self) -> bool:
        return any(len(entry.runs) > 1 for entry in self.comparison.entries)


def _measure(bootstrap: Bootstrap, risks: np.ndarray) -> list[np.ndarray]:
    """In the order of _MEASURES."""
    brier, cross_entropy = bootstrap.means((risks - bootstrap.labels) ** 2, log_losses(bootstrap.labels, risks))
    return [*bootstrap.areas(risks), brier, *bootstrap.calibration_line(risks), cross_entropy]


def describe_samples(bootstrap: Bootstrap, role: str = "held-out") -> str:
    samples = counted(len(bootstrap.labels), f"{role} sample")
    return f"{samples} of {counted(bootstrap.patients, 'patient')}, {bootstrap.labels.sum():,} positive"


def performance_part(performance: Performance, *, folded: bool) -> Part:
    comparison = performance.comparison
    rows: list[list[Cell]] = []
    for entry in comparison.entries:
        error = over_seeds([calibration_error(comparison.samples.labels, risks) for risks in entry.risks])
        rows.append([entry.label, len(entry.runs), *performance.estimates(entry.label, _MEASURES), error])
    caption = [f"Performance on {describe_samples(comparison.bootstrap, comparison.role)}."]
    if comparison.role == "out-of-fold":
        caption.append("The folds are pooled: each patient is scored by a model that did not learn from them.")
    if performance.has_seeds:
        caption.append(SEEDS)
    caption += [INTERVALS, IDEALS, "Lower is better for the Brier score, cross-entropy and calibration error."]
    table = Table("performance", " ".join(caption), ["Model", "Seeds", *_MEASURES, "Calibration error"], rows)
    return Part("Performance", tables=[table], folded=folded)


def differences_part(performance: Performance) -> Part:
    rows: list[list[Cell]] = [
        [first, second, *(performance.gap(first, second, name) for name in _COMPARED)]
        for first, second in combinations(performance.measures, 2)
    ]
    table = Table("differences", f"Every pair's difference. {PAIRED}", ["Model", "Minus", *_COMPARED], rows)
    return Part("Differences between models", tables=[table] if rows else [], folded=True)


def answer(performance: Performance) -> str:
    """Which model has the highest AUROC, and whether chance can explain its lead. Empty if there is no AUROC."""
    aurocs = {label: found for label, draws in performance.measures.items() if (found := draws["AUROC"].estimate())}
    if not aurocs:
        return ""
    leader, *others = sorted(aurocs, key=lambda label: -aurocs[label].value)
    score = f"an AUROC of {in_words(aurocs[leader])}"
    if not others:
        return f"{leader} has {score}."

    gaps = {other: gap for other in others if (gap := performance.gap(leader, other))}
    runner_up, lead = others[0], gaps[others[0]]
    if lead.value < _TIE:
        return f"{leader} and {runner_up} tie, with {score}."
    opening = f"{leader} leads, with {score}."
    if not lead.bounds:
        return f"{opening} There are too few patients to say whether its gap to {runner_up} is real."
    its_gap = f"Its gap to {runner_up}, {in_words(lead)},"
    seeds = {entry.label: len(entry.runs) for entry in performance.comparison.entries}

    def noise_of_seeds(other: str) -> float:
        """The standard error that the choice of seeds adds to a gap. One seed shows none."""
        return math.sqrt(sum((aurocs[label].spread or 0) ** 2 / seeds[label] for label in (leader, other)))

    level = [other for other in others if not gaps[other].stands_out or gaps[other].value < 2 * noise_of_seeds(other)]
    if not level:
        rest = ", as are its gaps to the others" if len(others) > 1 else ""
        return f"{opening} {its_gap} is unlikely to be chance{rest}."
    if level == [runner_up]:
        why = ": it is within the variation between seeds" if lead.stands_out else ""
        return f"{opening} {its_gap} may be chance{why}."
    names = listed(level) if len(level) <= _MOST_RIVALS_NAMED else f"{len(level)} of the other models"
    return f"{opening} Its lead may be chance: these results cannot tell it from {names}."


def in_words(estimate: Estimate) -> str:
    value = number_text(estimate.value, signed=estimate.is_difference)
    return f"{value} (95% interval {estimate.bounds})" if estimate.bounds else value
