"""What the models learned: influential event types, the phase gates' periods and the event filters' clusters."""

import numpy as np

from hetev.reporting.charts import COLOURS, Chart, Line
from hetev.reporting.events.comparisons import Entry
from hetev.reporting.events.curves import drawn
from hetev.reporting.sections import Part
from hetev.reporting.tables import Table, over_seeds

_MOST_TYPES = 15
_MOST_CLUSTER_TYPES = 8


def insights_part(entries: list[Entry]) -> Part:
    tables = [table for entry in entries for table in (influence_table(entry), _clusters_table(entry)) if table.rows]
    return Part("What the models use", tables=tables, charts=_gate_charts(entries), folded=True)


def influence_table(entry: Entry) -> Table:
    changes = [{kind.code: kind.mean_change for kind in run.insights.influence} for run in entry.runs]
    rows = []
    for kind in entry.runs[0].insights.influence:
        if change := over_seeds([by_code.get(kind.code) for by_code in changes]):
            rows.append((kind.name, kind.code, change))
    rows.sort(key=lambda row: -row[2].value)
    caption = (
        f"The most influential event types for {entry.label}, among those that every seed lists: the mean absolute "
        "change in log-odds on tuning samples when a type is removed. This describes the model, not causes."
    )
    return Table(f"influence {entry.label}", caption, ["Event type", "Code", "Change in log-odds"], rows[:_MOST_TYPES])


def _clusters_table(entry: Entry) -> Table:
    rows = []
    for cluster in entry.runs[0].insights.filter_clusters:
        names = [kind.name for kind in cluster.types[:_MOST_CLUSTER_TYPES]]
        if len(cluster.types) > len(names):
            names.append(f"and {len(cluster.types) - len(names)} more")
        rows.append((cluster.units, "; ".join(names)))
    caption = (
        f"Groups of hidden units whose event filters admit the same types, in {entry.label} with seed "
        f"{entry.record.seed}."
    )
    return Table(f"filter clusters {entry.label}", caption, ["Units", "Event types"], rows, is_prose=True)


def _gate_charts(entries: list[Entry]) -> list[Chart]:
    runs, which = drawn([entry for entry in entries if entry.runs[0].insights.periods_hours])
    colour_order = [entry.label for entry in entries] if len(entries) <= len(COLOURS) else []
    charts = []
    for name, caption, x_label in [
        ("periods_hours", f"Learned periods of the phase gates. {which}", "Period (hours)"),
        ("open_ratios", "Learned share of its period for which a phase gate is open.", "Open ratio"),
    ]:
        lines = []
        for entry, position in runs:
            if values := sorted(getattr(entry.runs[position].insights, name)):
                shares = np.linspace(0, 1, len(values) + 1)
                lines.append(Line(entry.label, [values[0], *values], shares, steps="steps-post"))
        if lines:
            y_label = "Share of hidden units at or below"
            charts.append(Chart(name, caption, x_label, y_label, lines, colour_order, log_x=name == "periods_hours"))
    return charts
