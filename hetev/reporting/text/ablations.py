"""The AMI paper's experiments: features (its Tables 3 and 4) and the learning curve (Figure 2)."""

from collections.abc import Iterator

from clinical_text.runs import AblationRecord
from clinical_text.scores import ALL
from hetev.reporting.charts import Chart, Line
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Table
from hetev.reporting.text.scores import (
    MEASURES,
    Scored,
    describe,
    detail_table,
    error_table,
    f1_table,
    is_generated,
)

_REFERENCE = "Basic CRF"
_MOST_LINES = 7


def text_ablation_sections(runs: list[Run]) -> Iterator[Section | str]:
    for run in runs:
        record = run.read(AblationRecord)
        if not record.arms:
            yield f"{run.name} is left out: it has no results."
            continue
        first, curve = record.arms[0], record.ablation == "learning-curve"
        summary = (
            f"{first.name + ', by' if curve else 'By'} {record.folds}-fold cross-validation on {record.documents:,} "
            f"documents, from {run.name}. Counts are pooled over the folds."
        )
        parts = (_curve if curve else _features)(record, describe(first.results))
        title = f"{record.annotations}: {'learning curve' if curve else 'taggers and features'}"
        yield Section(title, summary, parts, record.remarks, is_generated(first.results))


def _features(record: AblationRecord, intervals: str) -> list[Part]:
    scored = {arm.name: Scored(arm.results) for arm in record.arms}
    reference = _REFERENCE if _REFERENCE in scored else record.arms[0].name
    rows = [
        [
            name,
            *(entry.estimate(ALL, n) for n in range(len(MEASURES))),
            None if name == reference else entry.minus(scored[reference]),
        ]
        for name, entry in scored.items()
    ]
    caption = f"All types together. {intervals} Differences are paired, and bold where their interval excludes 0."
    overall = Table("overall", caption, ["Tagger", *MEASURES, f"Strict F1 minus {reference}"], rows)
    details = [detail_table("Tagger", scored, intervals), error_table("Tagger", scored, by_type=True)]
    return [
        Part("Results", tables=[overall, f1_table("Tagger", scored, intervals)]),
        Part("Errors", tables=[error_table("Tagger", scored, by_type=False)]),
        Part("By type, in full", tables=details, folded=True),
    ]


def _curve(record: AblationRecord, intervals: str) -> list[Part]:
    sizes = {arm.trained_on: Scored(arm.results) for arm in record.arms}
    scored = {f"{size:g}": entry for size, entry in sizes.items()}
    totals = list(sizes.values())[-1].totals
    commonest = sorted(totals, key=lambda kind: (kind != ALL, -totals[kind].gold, kind))
    lines = []
    for kind in commonest[:_MOST_LINES]:
        f1_by_size = [entry.totals[kind].strict.f1 if kind in entry.totals else 0 for entry in sizes.values()]
        lines.append(Line(kind, list(sizes), f1_by_size, markers=True))
    title = "Training documents"
    chart = Chart("curve", "Strict F1 on held-out documents.", title, "Strict F1", lines, y_range=(0, 1), width=5)
    details = [detail_table(title, scored, intervals), error_table(title, scored, by_type=True)]
    return [
        Part("Results", tables=[f1_table(title, scored, intervals)], charts=[chart]),
        Part("By type, in full", tables=details, folded=True),
    ]
