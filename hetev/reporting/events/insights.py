"""What the models learned: influential event types, the phase gates' periods and the event filters' clusters."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from hetev.reporting.charts import COLOURS, Chart, Line
from hetev.reporting.events.curves import drawn
from hetev.reporting.events.entries import Entry, Trained
from hetev.reporting.sections import Part
from hetev.reporting.tables import Table, over_seeds

_FILE = "insights.json"
_MOST_TYPES = 15
_MOST_CLUSTER_TYPES = 8


class _EventType(Struct):
    code: str
    description: str | None = None
    mean_change: float | None = None

    @property
    def name(self) -> str:
        return self.description or self.code


class _Cluster(Struct):
    units: int
    types: list[_EventType]


class _Insights(Struct):
    influence: list[_EventType] = []
    periods_hours: list[float] = []
    open_ratios: list[float] = []
    filter_clusters: list[_Cluster] = []


def insight_parts(entries: list[Entry]) -> Iterator[Part]:
    runs, which = drawn([entry for entry in entries if _read(entry.seeds[0]).periods_hours])
    labels = [entry.label for entry in entries if len(entries) <= len(COLOURS)]
    charts = []
    for name, caption, x_label in [
        ("periods_hours", f"Learned periods of the phase gates. {which}", "Period (hours)"),
        ("open_ratios", "Learned share of its period for which a phase gate is open.", "Open ratio"),
    ]:
        lines = [
            Line(label, [values[0], *values], np.linspace(0, 1, len(values) + 1), steps="steps-post")
            for label, run in runs
            if (values := sorted(getattr(_read(run), name)))
        ]
        if lines:
            y_label = "Share of hidden units at or below"
            charts.append(Chart(name, caption, x_label, y_label, lines, labels, log_x=name == "periods_hours"))
    yield Part("Phase gates", charts=charts)
    for index, entry in enumerate(entries):
        seeds = [_read(run) for run in entry.seeds]
        tables = [_influence(entry, seeds), _clusters(entry, seeds[0])]
        yield Part(f"What {entry.label} uses", tables=[table for table in tables if table.rows], folded=index > 0)


def _read(run: Trained) -> _Insights:
    return run.run.read(_Insights, _FILE) if (run.run.folder / _FILE).exists() else _Insights()


def _influence(entry: Entry, seeds: list[_Insights]) -> Table:
    changes = [{kind.code: kind.mean_change for kind in seed.influence} for seed in seeds]
    rows = [
        (kind.name, kind.code, change)
        for kind in seeds[0].influence
        if (change := over_seeds([by_code.get(kind.code) for by_code in changes]))
    ]
    rows.sort(key=lambda row: -row[2].value)
    caption = (
        f"The most influential event types for {entry.label}, among those that every seed lists: the mean absolute "
        "change in log-odds on tuning samples when a type is removed. This describes the model, not causes."
    )
    return Table(f"influence {entry.label}", caption, ["Event type", "Code", "Change in log-odds"], rows[:_MOST_TYPES])


def _clusters(entry: Entry, insights: _Insights) -> Table:
    rows = []
    for cluster in insights.filter_clusters:
        names = [kind.name for kind in cluster.types[:_MOST_CLUSTER_TYPES]]
        more = len(cluster.types) - len(names)
        rows.append((cluster.units, "; ".join(names + [f"and {more} more"] * (more > 0))))
    caption = (
        f"Groups of hidden units whose event filters admit the same types, in {entry.label} with seed "
        f"{entry.seeds[0].record.seed}."
    )
    return Table(f"filter clusters {entry.label}", caption, ["Units", "Event types"], rows)
