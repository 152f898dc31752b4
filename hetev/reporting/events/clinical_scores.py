"""A clinical score, such as SOFA, against the models, on the samples for which it is known."""

from dataclasses import dataclass, field, replace

import numpy as np

from hetev.reporting.bootstrap import Bootstrap, Draws, by_measure
from hetev.reporting.charts import COLOURS, Chart
from hetev.reporting.events.comparisons import Comparison
from hetev.reporting.events.curves import DIAGONAL, UNIT_RANGE, roc_line
from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.events.performance import PAIRED, describe_samples, in_words
from hetev.reporting.tables import Cell, Estimate, Table
from hetev_core.metrics import auroc

_HEADER = ["Model", "AUROC", "Average precision", "AUROC minus the score's", "Average precision minus the score's"]


@dataclass
class ScoreResult:
    answer: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def compare_with_score(comparison: Comparison, name: str, columns: PatientColumns) -> ScoreResult:
    scores = columns.score(name, comparison.samples, comparison.data)
    known = np.flatnonzero(~np.isnan(scores))
    samples = comparison.samples.take(known)
    if not samples.has_both_classes:
        return ScoreResult(f"{name} is known for too few of these patients ({len(samples.ids):,}) to be compared.")

    # Some scores fall with illness. The tuning patients say which way, so that the test samples choose nothing.
    tuning = comparison.entries[0].runs[0].tuning
    tuning_scores = columns.score(name, tuning, comparison.entries[0].trained_on)
    tuned_on = ~np.isnan(tuning_scores)
    in_tuning = auroc(tuning.labels[tuned_on], tuning_scores[tuned_on])
    falls = in_tuning is not None and in_tuning < 0.5
    ranking = -scores[known] if falls else scores[known]

    bootstrap = Bootstrap(samples.patient, samples.labels)
    baseline = by_measure([bootstrap.areas(ranking)])
    rows: list[list[Cell]] = [[name, *(draws.estimate() for draws in baseline), None, None]]
    aurocs = []
    for entry in comparison.entries:
        areas = by_measure([bootstrap.areas(risks[known]) for risks in entry.risks])
        gaps = [ours.minus(theirs) for ours, theirs in zip(areas, baseline, strict=True)]
        rows.append([entry.label, *(draws.estimate() for draws in areas), *gaps])
        aurocs.append(areas[0])
    caption = (
        f"{name} against the models, on the {describe_samples(bootstrap, comparison.role)}, for which it is known. "
        f"A {'lower' if falls else 'higher'} score is read as a higher risk. {PAIRED}"
    )
    lines = [roc_line(each.label, each.predictions[0].take(known)) for each in comparison.entries[: len(COLOURS) - 1]]
    lines.append(roc_line(name, replace(samples, probabilities=ranking)))
    chart_caption = f"ROC curves where {name} is known, from each model's first seed. Dashed: chance."
    chart = Chart(
        f"roc {name}", chart_caption, "1 − specificity", "Sensitivity", lines, (), DIAGONAL, y_range=UNIT_RANGE
    )
    answer = _answer(name, baseline[0], comparison.entries[0].label, aurocs[0], bootstrap.patients)
    return ScoreResult(answer, [Table(f"score {name}", caption, _HEADER, rows)], [chart])


def _answer(name: str, score: Draws, label: str, model: Draws, patients: int) -> str:
    area, gap = score.estimate(), model.minus(score)
    assert isinstance(area, Estimate) and isinstance(gap, Estimate)  # both outcomes occur
    if not gap.bounds:
        verdict = "but there are too few patients to say whether that is real"
    elif gap.stands_out:
        verdict = "so the model ranks better" if gap.value > 0 else "so the score ranks better"
    else:
        verdict = "which may be chance"
    return (
        f"{name} has an AUROC of {area.centre} in the {patients:,} patients who have it. "
        f"There {label} differs by {in_words(gap)}, {verdict}."
    )
