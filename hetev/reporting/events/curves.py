"""ROC, precision-recall, calibration and decision curves."""

from dataclasses import dataclass

import numpy as np

from hetev.reporting.bootstrap import Bootstrap, Draws
from hetev.reporting.charts import COLOURS, Chart, Line
from hetev.reporting.events.comparisons import Comparison, Entry
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Estimate, Table, over_seeds
from hetev_core.bootstrap import ratio

UNIT_RANGE = (-0.02, 1.02)
DIAGONAL = ([0, 1], [0, 1])
_MOST_RISK_GROUPS, _SMALLEST_RISK_GROUP = 10, 30
_DECISION_POINTS, _POINTS_PER_TABLE_ROW = 50, 5


def drawn(entries: list[Entry]) -> tuple[list[tuple[Entry, int]], str]:
    """The runs that a figure has room for, each as an entry and a position in it, and a sentence on which they are."""
    runs = [(entry, position) for entry in entries for position in range(len(entry.runs))]
    if len(runs) <= len(COLOURS):
        return runs, "One line for each run."
    firsts = [(entry, 0) for entry in entries[: len(COLOURS)]]
    which = "each model" if len(firsts) == len(entries) else f"the first {len(firsts)} of {len(entries)} models"
    return firsts, f"One line for {which}, from its first seed."


def curve_parts(comparison: Comparison, *, folded: bool) -> list[Part]:
    """The figures, and the numbers behind the calibration and decision curves."""
    entries = comparison.entries[: len(COLOURS)]
    calibration_chart, calibration_table = _calibration(entries, comparison.bootstrap)
    decision_chart, decision_table = _decisions(entries, comparison.bootstrap)
    charts = [*_ranking_charts(comparison), calibration_chart, decision_chart]
    return [
        Part("Curves", charts=charts, folded=folded),
        Part("Calibration and net benefit in numbers", tables=[calibration_table, decision_table], folded=True),
    ]


def roc_line(label: str, predictions: Predictions) -> Line:
    _, true, false = predictions.sums_by_threshold(predictions.labels, ~predictions.labels)
    return Line(label, np.append(0, false / false[-1]), np.append(0, true / true[-1]))


def _precision_recall_line(label: str, predictions: Predictions) -> Line:
    _, true, false = predictions.sums_by_threshold(predictions.labels, ~predictions.labels)
    finds_a_positive = np.diff(true, prepend=0) > 0  # only such thresholds count towards average precision
    recall = (true / true[-1])[finds_a_positive]
    precision = (true / (true + false))[finds_a_positive]
    return Line(label, np.append(0, recall), np.append(precision[0], precision), steps="steps-pre")


def _ranking_charts(comparison: Comparison) -> list[Chart]:
    runs, which = drawn(comparison.entries)
    rate = comparison.samples.labels.mean()
    roc = Chart(
        "roc",
        f"ROC curves. {which} Dashed: chance.",
        "1 − specificity",
        "Sensitivity",
        [roc_line(entry.label, entry.predictions[position]) for entry, position in runs],
        guide=DIAGONAL,
        y_range=UNIT_RANGE,
    )
    precision_recall = Chart(
        "precision-recall",
        "Precision against recall. Dashed: chance.",
        "Recall",
        "Precision",
        [_precision_recall_line(entry.label, entry.predictions[position]) for entry, position in runs],
        guide=([0, 1], [rate, rate]),
        y_range=UNIT_RANGE,
    )
    return [roc, precision_recall]


@dataclass
class _RiskGroup:
    samples: int
    positives: int
    predicted: float
    observed: Estimate


def _risk_groups(risks: np.ndarray, bootstrap: Bootstrap) -> list[_RiskGroup]:
    """Groups of equal size, but for ties, from the lowest risks to the highest."""
    size = int(np.clip(len(risks) // _SMALLEST_RISK_GROUP, 2, _MOST_RISK_GROUPS))
    group = np.searchsorted(np.quantile(risks, np.linspace(0, 1, size + 1)[1:-1]), risks)
    negatives, positives = bootstrap.counts_by_bin(group, size)
    samples, risk_sums = negatives + positives, np.bincount(group, risks, size)
    groups = []
    for n in range(size):
        observed = Draws(ratio(positives[n], samples[n])[None]).estimate()
        if observed:
            count = int(samples[n, 0])
            groups.append(_RiskGroup(count, int(positives[n, 0]), float(risk_sums[n] / count), observed))
    return groups


def _calibration(entries: list[Entry], bootstrap: Bootstrap) -> tuple[Chart, Table]:
    lines, sizes, top = [], [], 0.0
    rows: list[list[Cell]] = []
    for entry in entries:
        groups = _risk_groups(entry.risks[0], bootstrap)
        for number, group in enumerate(groups, 1):
            rows.append([entry.label, number, group.samples, group.positives, group.predicted, group.observed])
        predicted = [group.predicted for group in groups]
        observed = [group.observed.value for group in groups]
        lows = [group.observed.value if group.observed.low is None else group.observed.low for group in groups]
        highs = [group.observed.high or group.observed.value for group in groups]
        lines.append(Line(entry.label, predicted, observed, bars=(lows, highs), markers=True))
        sizes += [group.samples for group in groups]
        top = max(top, *predicted, *highs)

    first_seed = ", from each model's first seed" if any(len(entry.runs) > 1 for entry in entries) else ""
    each = f"{min(sizes):,}" if min(sizes) == max(sizes) else f"{min(sizes):,} to {max(sizes):,}"
    chart = Chart(
        "calibration",
        f"Calibration in groups of rising risk{first_seed}. Dashed: perfect calibration.",
        "Mean predicted risk",
        "Observed rate",
        lines,
        guide=([0, top], [0, top]),
        footnote=f"Each point is {each} samples. Bars are 95% intervals.",
    )
    caption = f"The points of the calibration curve{first_seed}. A group with one outcome only has no interval."
    header = ["Model", "Risk group", "Samples", "Positive", "Mean predicted risk", "Observed rate"]
    return chart, Table("calibration groups", caption, header, rows, heading_columns=1)


def net_benefit(risks: np.ndarray, thresholds: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """A row for each threshold: true alerts, less false ones weighted by the threshold's odds, for each sample."""
    thresholds_reached = np.searchsorted(thresholds, risks, side="right")
    counts = bootstrap.counts_by_bin(thresholds_reached, len(thresholds) + 1)
    false, true = counts.sum(axis=1, keepdims=True) - counts.cumsum(axis=1)[:, :-1]
    odds = thresholds / (1 - thresholds)
    return (true - false * odds[:, None]) / counts.sum(axis=(0, 1))


def _decision_thresholds(rate: float) -> np.ndarray:
    """Up to a round number at some times the outcome's rate. Few would act only on higher risks."""
    top = next((top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if top >= 3 * rate), 1)
    thresholds = (top * np.arange(1, _DECISION_POINTS + 1) / _DECISION_POINTS).round(6)
    return thresholds[thresholds < 1]


def _decisions(entries: list[Entry], bootstrap: Bootstrap) -> tuple[Chart, Table]:
    rate = float(bootstrap.labels.mean())
    thresholds = _decision_thresholds(rate)
    everyone = rate - (1 - rate) * thresholds / (1 - thresholds)
    benefits = {  # each of shape (seeds, thresholds, resamples)
        entry.label: np.array([net_benefit(risks, thresholds, bootstrap) for risks in entry.risks]) for entry in entries
    }
    chart = Chart(
        "decision curve",
        "Net benefit of acting on each sample whose risk reaches a threshold. A model helps where it lies above both "
        "zero and the dashed line.",
        "Threshold risk",
        "Net benefit",
        [Line(label, thresholds, benefit[:, :, 0].mean(axis=0)) for label, benefit in benefits.items()],
        guide=(thresholds, everyone),
        y_range=(-0.1 * rate, 1.05 * rate),
        footnote="Dashed: acting on all. Acting on none gives zero.",
    )
    rows: list[list[Cell]] = [
        [float(thresholds[n]), over_seeds([everyone[n]]), *(Draws(each[:, n]).estimate() for each in benefits.values())]
        for n in range(_POINTS_PER_TABLE_ROW - 1, len(thresholds), _POINTS_PER_TABLE_ROW)
    ]
    caption = "Net benefit, in true positives for each sample, with 95% intervals. Acting on none gives zero."
    return chart, Table("net benefit", caption, ["Threshold risk", "Acting on all", *benefits], rows)
