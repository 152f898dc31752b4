"""One table of every model on every task and data set, as a manuscript wants it."""

from collections.abc import Sequence
from typing import NamedTuple

from hetev.reporting.events.predictions import FEW_PATIENTS
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table


class Comparison(NamedTuple):
    data: str
    task: str
    samples: int
    positives: int
    rarer_class_patients: int
    performance: Table
    generated: bool


def overview_section(comparisons: Sequence[Comparison], intervals: str) -> Section:
    rows: list[list[Cell]] = [
        [each.data, each.task, each.samples, each.positives, *row]
        for each in comparisons
        for row in each.performance.rows
    ]
    caption = f"Held-out performance. {intervals} Compare models only within one data set and task."
    if small := [f"{each.data}, {each.task}" for each in comparisons if each.rarer_class_patients < FEW_PATIENTS]:
        caption += f" Rough, with under {FEW_PATIENTS} held-out patients of one outcome: {'; '.join(small)}."
    header = ["Data set", "Task", "Samples", "Positive", *comparisons[0].performance.header]
    part = Part("Held-out performance", tables=[Table("performance", caption, header, rows)])
    summary = "The main table of each section below. Those give the paired differences between models."
    return Section("Overview", summary, [part], generated=any(each.generated for each in comparisons))
