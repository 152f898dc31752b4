"""The HE-LSTM paper's ablations: the gate (its Table 4), the input length (Figure 3) and the period (Figure 4)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hetev.reporting.bootstrap import METRICS, Bootstrap, Draws
from hetev.reporting.charts import Chart, Line
from hetev.reporting.events.cautions import size_cautions
from hetev.reporting.events.performance import INTERVALS, PAIRED, SEEDS, describe_samples
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.events.trained import grouped
from hetev.reporting.runs import Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table
from hetev_core.errors import DataError
from hetev_core.event_runs import AblationRecord, read_ablation
from hetev_core.runs import RECORD

_MOST_UNFOLDED_ROWS = 12
_Scores = dict[tuple[str, int | str], list[Draws]]  # METRICS by series and level


class _Wording(NamedTuple):
    summary: str
    series: str
    level: str


_WORDING = {
    "gate": _Wording("The event gate against each of its two factors alone.", "Gate", "Stage"),
    "length": _Wording("Trained models, given only the last events of each window.", "Model", "Events"),
    "period": _Wording("Ranges of initial periods, with and without the event filter.", "Variant", "Initial period"),
}


def ablation_sections(runs: list[Run]) -> Iterator[Section | str]:
    for run in runs:
        record = read_ablation(run.folder)
        if record.ablation not in _WORDING:
            raise DataError(f"{run.folder / RECORD} names an unknown ablation, {record.ablation}.")
        yield _section(run, record) if record.arms else f"{run.name} is left out: it has no finished runs."


def _section(run: Run, record: AblationRecord) -> Section:
    first = Predictions.read(run.folder / record.arms[0].predictions)
    bootstrap = Bootstrap(first.patient, first.labels)
    parts = []
    if len(first):
        scores = _scores(run, record, first, bootstrap)
        if record.ablation != "gate":
            parts.append(Part("Figures", charts=list(_charts(record, scores))))
        tables = _tables(record, scores, describe_samples(bootstrap))
        parts.append(Part("Results", tables=tables, folded=len(scores) > _MOST_UNFOLDED_ROWS))
    summary = f"{_WORDING[record.ablation].summary} Preset {record.preset}, from {run.name}."
    cautions = [*record.cautions, *size_cautions(bootstrap)]
    return Section(f"{record.task}: {record.ablation} ablation", summary, parts, cautions, first.generated)


def _scores(run: Run, record: AblationRecord, first: Predictions, bootstrap: Bootstrap) -> _Scores:
    scores: _Scores = {}
    for arms in grouped(record.arms, lambda arm: (arm.series, arm.level)):
        seeds = [Predictions.read(run.folder / arm.predictions) for arm in arms]
        for seed in seeds:
            if seed.samples_digest != first.samples_digest:
                raise DataError(f"{seed.path} and {first.path} hold different samples. Run the ablation anew.")
        scores[arms[0].series, arms[0].level] = bootstrap.score([seed.probabilities for seed in seeds])
    return scores


def _levels(scores: _Scores) -> list[int | str]:
    """Numbers in ascending order, names in the order given."""
    levels = dict.fromkeys(level for _, level in scores)
    return sorted(levels, key=lambda level: level if isinstance(level, int) else 0)


def _tables(record: AblationRecord, scores: _Scores, samples: str) -> list[Table]:
    reference, levels = record.arms[0].series, _levels(scores)
    results: list[list[Cell]] = []
    differences: list[list[Cell]] = []
    for series, level in sorted(scores, key=lambda arm: levels.index(arm[1])):
        score = scores[series, level]
        results.append([str(level), series, len(score[0].values), *(draws.estimate() for draws in score)])
        if series != reference and (reference, level) in scores:
            pairs = zip(score, scores[reference, level], strict=True)
            differences.append([str(level), series, *(ours.minus(theirs) for ours, theirs in pairs)])
    header = [_WORDING[record.ablation].level, _WORDING[record.ablation].series]
    tables = [
        Table("results", f"Performance on {samples}. {SEEDS} {INTERVALS}", [*header, "Seeds", *METRICS], results),
        Table("differences", f"Each minus “{reference}”. {PAIRED}", [*header, *METRICS], differences),
    ]
    return [table for table in tables if table.rows]


def _charts(record: AblationRecord, scores: _Scores) -> Iterator[Chart]:
    levels = _levels(scores)
    numeric = all(isinstance(level, int) for level in levels)
    places = {level: float(level if numeric else index) for index, level in enumerate(levels)}
    # Names are broken to fit side by side; numbers get the usual ticks of a logarithmic axis.
    ticks = None if numeric else {place: str(level).replace("(", "\n(", 1) for level, place in places.items()}
    for index, metric in enumerate(METRICS):
        lines = []
        for series in dict.fromkeys(series for series, _ in scores):
            points = []
            for level, place in places.items():
                if (series, level) in scores and (estimate := scores[series, level][index].estimate()):
                    points.append((place, estimate.value, estimate.spread or 0))
            if points:
                x, y, spread = np.array(points).T
                lines.append(Line(series, x, y, bars=(y - spread, y + spread), markers=True))
        if lines:
            caption = f"{metric} on held-out samples: mean over seeds, with bars of one standard deviation."
            yield Chart(metric, caption, _WORDING[record.ablation].level, metric, lines, ticks=ticks, log_x=numeric)
