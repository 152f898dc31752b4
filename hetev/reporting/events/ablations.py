"""The HE-LSTM paper's ablations: the gate (its Table 4), the input length (Figure 3) and the period (Figure 4)."""

from collections.abc import Iterator

from msgspec import Struct

from hetev.reporting.bootstrap import METRICS, Bootstrap, Draws
from hetev.reporting.charts import Chart, Line
from hetev.reporting.events.entries import grouped
from hetev.reporting.events.models import INTERVALS, PAIRED
from hetev.reporting.events.predictions import Predictions, describe_samples, size_cautions
from hetev.reporting.runs import RECORD, Run
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table
from hetev_core.errors import DataError

# The summary, and what the series and the levels are called.
_WORDING = {
    "gate": ("The event gate against each of its two factors alone.", "Gate", "Stage"),
    "length": ("Trained models, given only the last events of each window.", "Model", "Events"),
    "period": ("Ranges of initial periods, with and without the event filter.", "Variant", "Initial period"),
}
_Scores = dict[tuple[str, int | str], list[Draws]]  # METRICS by series and level


class _Arm(Struct):
    series: str
    level: int | str
    seed: int
    predictions: str


class _Record(Struct):
    ablation: str
    task: str
    preset: str
    arms: list[_Arm]


def ablation_sections(runs: list[Run]) -> Iterator[Section | str]:
    for run in runs:
        record = run.read(_Record)
        if record.ablation not in _WORDING:
            raise DataError(f"{run.folder / RECORD} names an unknown ablation, {record.ablation}.")
        yield _section(run, record) if record.arms else f"{run.name} is left out: it has no finished runs."


def _section(run: Run, record: _Record) -> Section:
    first = Predictions.read(run.folder / record.arms[0].predictions)
    bootstrap = Bootstrap(first.subjects, first.labels)
    parts = []
    if len(first.labels):
        scores: _Scores = {}
        for arms in grouped(record.arms, lambda arm: (arm.series, arm.level)):
            seeds = [Predictions.read(run.folder / arm.predictions) for arm in arms]
            for seed in seeds:
                if seed.samples_digest != first.samples_digest:
                    raise DataError(f"{seed.path} and {first.path} hold different samples. Run the ablation anew.")
            scores[arms[0].series, arms[0].level] = bootstrap.score([seed.probabilities for seed in seeds])
        charts = list(_charts(record, scores)) if record.ablation != "gate" else []
        tables = _tables(record, scores, describe_samples(bootstrap))
        parts = [Part("Figures", charts=charts), Part("Results", tables=tables, folded=len(scores) > 12)]
    summary = f"{_WORDING[record.ablation][0]} Preset {record.preset}, from {run.name}."
    title = f"{record.task}: {record.ablation} ablation"
    return Section(title, summary, parts, size_cautions(bootstrap), first.generated)


def _levels(scores: _Scores) -> list[int | str]:
    """Numbers in ascending order, names in the order given."""
    levels = dict.fromkeys(level for _, level in scores)
    return sorted(levels, key=lambda level: level if isinstance(level, int) else 0)


def _tables(record: _Record, scores: _Scores, samples: str) -> list[Table]:
    _, series_title, level_title = _WORDING[record.ablation]
    reference, levels = record.arms[0].series, _levels(scores)
    results: list[list[Cell]] = []
    differences: list[list[Cell]] = []
    for series, level in sorted(scores, key=lambda arm: levels.index(arm[1])):
        score = scores[series, level]
        results.append([str(level), series, len(score[0].values), *(draws.estimate() for draws in score)])
        if series != reference and (reference, level) in scores:
            pairs = zip(score, scores[reference, level], strict=True)
            differences.append([str(level), series, *(ours.minus(theirs) for ours, theirs in pairs)])
    header = [level_title, series_title]
    tables = [
        Table("results", f"Performance on {samples}. {INTERVALS}", [*header, "Seeds", *METRICS], results),
        Table("differences", f"Each minus “{reference}”. {PAIRED}", [*header, *METRICS], differences),
    ]
    return [table for table in tables if table.rows]


def _charts(record: _Record, scores: _Scores) -> Iterator[Chart]:
    levels, x_label = _levels(scores), _WORDING[record.ablation][2]
    numeric = all(isinstance(level, int) for level in levels)
    places = {level: float(level if numeric else index) for index, level in enumerate(levels)}
    # Names are broken to fit side by side; numbers get the usual ticks of a logarithmic axis.
    ticks = None if numeric else {place: str(level).replace("(", "\n(", 1) for level, place in places.items()}
    for index, metric in enumerate(METRICS):
        lines = []
        for series in dict.fromkeys(series for series, _ in scores):
            points = [
                (place, estimate.value, estimate.spread or 0)
                for level, place in places.items()
                if (series, level) in scores and (estimate := scores[series, level][index].estimate())
            ]
            if points:
                x, y, errors = zip(*points, strict=True)
                lines.append(Line(series, x, y, errors, markers=True))
        if lines:
            caption = f"{metric} on held-out samples: mean over seeds, with bars of one standard deviation."
            yield Chart(metric, caption, x_label, metric, lines, ticks=ticks, log_x=numeric)
