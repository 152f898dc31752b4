"""Span scores with intervals, from resampling patients or documents, and the tables that show them."""

from collections.abc import Mapping

import numpy as np

from clinical_text.runs import Results
from clinical_text.scores import ALL, Counts
from hetev.reporting import generated
from hetev.reporting.bootstrap import Draws
from hetev.reporting.tables import Cell, Table
from hetev_core.bootstrap import FEWEST_PATIENTS, RESAMPLES, ratio

MEASURES = ("Precision", "Recall", "Strict F1", "Overlap F1")
STRICT_F1 = MEASURES.index("Strict F1")


class Scored:
    """Results on the same groups meet the same resamples, which pairs their differences."""

    def __init__(self, results: Results) -> None:
        self.totals, groups = results.totals(), sorted(results.groups)
        resamples = RESAMPLES if len(groups) >= FEWEST_PATIENTS else 0
        weights = np.ones((1 + resamples, len(groups)))  # the first row is the data as they are
        random = np.random.default_rng(0)
        for row in weights[1:]:
            row[:] = np.bincount(random.integers(len(groups), size=len(groups)), minlength=len(groups))
        by_type = {
            kind: np.array([_sizes(results.groups[group].get(kind, Counts())) for group in groups])
            for kind in self.totals
        }
        by_type[ALL] = np.sum(list(by_type.values()), axis=0)
        self._draws = {kind: _measures(weights @ sizes) for kind, sizes in by_type.items()}

    def estimate(self, kind: str, measure: int = STRICT_F1) -> Cell:
        return self._draws[kind][measure].estimate() if kind in self._draws else None

    def minus(self, other: "Scored") -> Cell:
        return self._draws[ALL][STRICT_F1].minus(other._draws[ALL][STRICT_F1])


def describe(results: Results) -> str:
    unit = "patients" if any(group.startswith("patient ") for group in results.groups) else "documents"
    if len(results.groups) < FEWEST_PATIENTS:
        return f"There are too few {unit} for intervals."
    return f"95% intervals are from {RESAMPLES:,} resamples of the {len(results.groups):,} {unit}."


def is_generated(results: Results) -> bool:
    return any(generated.is_generated(group.rpartition(" ")[2]) for group in results.groups)


def types_of(scored: Mapping[str, Scored]) -> list[str]:
    return [*sorted({kind for entry in scored.values() for kind in entry.totals} - {ALL}), ALL]


def f1_table(title: str, scored: Mapping[str, Scored], caption: str) -> Table:
    types = types_of(scored)
    rows = [[name, *map(entry.estimate, types)] for name, entry in scored.items()]
    return Table("strict F1", f"Strict F1: the type and both ends must match. {caption}", [title, *types], rows)


def detail_table(title: str, scored: Mapping[str, Scored], caption: str) -> Table:
    rows = [
        [name, kind, counts.gold, *(entry.estimate(kind, measure) for measure in range(len(MEASURES)))]
        for name, entry in scored.items()
        for kind, counts in entry.totals.items()
    ]
    caption = f"Precision and recall are strict. Overlap F1 asks for the type and one shared character. {caption}"
    return Table("by type", caption, [title, "Type", "Spans", *MEASURES], rows)


def error_table(title: str, scored: Mapping[str, Scored], *, by_type: bool) -> Table:
    rows: list[list[Cell]] = [
        [name, kind, c.gold, c.exact, c.missed, c.wrong_boundary, c.wrong_type, c.spurious]
        for name, entry in scored.items()
        for kind, c in entry.totals.items()
        if by_type or kind == ALL
    ]
    header = [title, "Type", "Spans", "Exact", "Missed", "Wrong boundary", "Wrong type", "Spurious"]
    caption = (
        "Each annotated span is exact, missed, found with a wrong boundary, or found as a wrong type. "
        "A spurious span is one that the tagger added."
    )
    return Table("errors by type" if by_type else "errors", caption, header, rows)


def _sizes(counts: Counts) -> tuple[int, ...]:
    return counts.exact, counts.wrong_boundary, counts.gold, counts.predicted


def _measures(sums: np.ndarray) -> list[Draws]:
    """MEASURES, from the sums of _sizes in each resample."""
    exact, near, gold, predicted = sums.T
    precision, recall = ratio(exact, predicted), ratio(exact, gold)
    strict_f1, overlap_f1 = ratio(2 * exact, gold + predicted), ratio(2 * (exact + near), gold + predicted)
    return [Draws(values[None]) for values in (precision, recall, strict_f1, overlap_f1)]
