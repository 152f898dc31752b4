"""Who was studied: the selection, the splits, Table 1, and how often each main input is missing."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev.reporting.events.comparisons import Comparison, Entry
from hetev.reporting.events.predictions import read_parquet
from hetev.reporting.events.trained import grouped
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Table
from hetev_core.cohorts import TaskSummary
from hetev_core.event_runs import INPUT_PREFIX, STAYS

_SPLIT_NAMES = {"train": "Training", "tuning": "Tuning", "held_out": "Held-out"}
Groups = dict[str, pa.Table]  # rows of stays.parquet, by a column's title


def cohort_part(comparison: Comparison) -> Part:
    tables: list[Table] = []
    notes = []
    if groups := _stays(comparison):
        tables += [_table_1(groups), *_missing_inputs(groups)]
    else:
        notes.append("Table 1 needs a run that was trained after hetev 0.2.0.")
    evaluation = comparison.entries[0].evaluation
    if evaluation and evaluation.cohort:
        tables.append(_flow(evaluation.cohort, f"{evaluation.name} ({evaluation.layout})"))
    for entry, *_ in grouped(comparison.own_entries, lambda entry: (entry.runs[0].lake, entry.record.split)):
        lake = f"lake {entry.runs[0].lake[:8]} ({entry.record.layout})"
        tables += [_flow(entry.record.cohort, lake), _splits(entry, lake)]
    return Part("Cohort and Table 1", notes, tables, folded=True)


def _flow(cohort: TaskSummary, source: str) -> Table:
    steps = [(step.description, step.remaining) for step in cohort.flow]
    return Table("cohort flow", f"Selection of the cohort from {source}.", ["Step", "Remaining"], steps)


def _splits(entry: Entry, lake: str) -> Table:
    rows: list[list[Cell]] = []
    for name, split in entry.record.cohort.splits.items():
        share, span = (split.positives / split.samples, split.mean_span_hours) if split.samples else (None, None)
        rows.append([name, split.patients, split.samples, split.positives, share, split.events, span])
    header = ["Split", "Patients", "Samples", "Positive", "Positive share", "Events in windows", "Mean span (hours)"]
    return Table("splits", f"The splits of {lake} for {entry.label}. Each patient is in one split.", header, rows)


def _stays(comparison: Comparison) -> Groups:
    """Each split of the first model's data; or, for other records, its own data beside those."""
    entry = comparison.entries[0]
    if comparison.is_external:
        path = entry.predictions[0].path
        found = {
            "Development": _read_stays(entry.runs[0].run.folder / STAYS),
            "External": _read_stays(path.with_name(f"{path.stem}-{STAYS}")),
        }
        return {title: stays for title, stays in found.items() if stays is not None}
    stays = _read_stays(entry.runs[0].run.folder / STAYS)
    if stays is None:
        return {}
    if entry.record.folds:
        return {"All folds": stays}
    by_split = {title: stays.filter(pc.field("split") == split) for split, title in _SPLIT_NAMES.items()}
    return {title: rows for title, rows in by_split.items() if len(rows)}


def _read_stays(path: Path) -> pa.Table | None:
    return read_parquet(path) if path.exists() else None


def _inputs(groups: Groups) -> list[str]:
    names = (name for stays in groups.values() for name in stays.column_names)
    return list(dict.fromkeys(name for name in names if name.startswith(INPUT_PREFIX)))


def _table_1(groups: Groups) -> Table:
    columns = {}
    for title, stays in groups.items():
        columns[f"{title}, no outcome"] = stays.filter(~pc.field("boolean_value"))
        columns[f"{title}, outcome"] = stays.filter(pc.field("boolean_value"))

    def row(title: str, describe: Callable[[pa.Table], str]) -> list[str]:
        return [title, *(describe(stays) for stays in columns.values())]

    rows = [
        row("Stays", lambda stays: f"{len(stays):,}"),
        row("Patients", lambda stays: f"{len(stays['subject_id'].unique()):,}"),
        row("Predictions", lambda stays: f"{stays['samples'].to_numpy().sum():,}"),
        ["Age (years)", *(_quartiles(stays, "age") for stays in columns.values())],
        row("Female", lambda stays: _count_and_share(stays["sex"].to_numpy() == "F")),
        row("Male", lambda stays: _count_and_share(stays["sex"].to_numpy() == "M")),
    ]
    for name in _inputs(groups):
        known = np.concatenate([_numbers(stays, name) for stays in groups.values()])
        describe = _share_of_ones if np.isin(known[~np.isnan(known)], (0, 1)).all() else _quartiles
        rows.append([name.removeprefix(INPUT_PREFIX), *(describe(stays, name) for stays in columns.values())])
    caption = (
        "The stays, by whether any of their predictions had the outcome: count (share), or median (quartiles) "
        "where known. An input's value is the last one known at the stay's last prediction."
    )
    return Table("table 1", caption, ["Characteristic", *columns], rows)


def _missing_inputs(groups: Groups) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for name in ["age", *_inputs(groups)]:
        shares = [float(np.isnan(_numbers(stays, name)).mean()) if len(stays) else None for stays in groups.values()]
        rows.append(["Age" if name == "age" else name.removeprefix(INPUT_PREFIX), *shares])
    caption = "The share of stays in which each main input is still missing at the last prediction."
    yield Table("missing inputs", caption, ["Input", *groups], rows)


def _numbers(stays: pa.Table, name: str) -> np.ndarray:
    """NaN where unknown."""
    if name not in stays.column_names:
        return np.full(len(stays), np.nan)
    return stays[name].cast(pa.float64()).to_numpy()


def _quartiles(stays: pa.Table, name: str) -> str:
    values = _numbers(stays, name)
    if np.isnan(values).all():
        return "n/a"
    low, median, high = (_three_digits(value) for value in np.nanpercentile(values, [25, 50, 75]))
    return f"{median} ({low} to {high})"


def _share_of_ones(stays: pa.Table, name: str) -> str:
    """For a yes-or-no input. A stay without it counts as a no."""
    return _count_and_share(_numbers(stays, name) == 1)


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _count_and_share(marked: np.ndarray) -> str:
    return f"{marked.sum():,} ({marked.mean():.1%})" if len(marked) else "0"
