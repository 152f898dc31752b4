"""Performance by sex, age, site, fold and the user's own columns."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetev.reporting.bootstrap import Bootstrap, by_measure
from hetev.reporting.events.comparisons import Comparison
from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Table, over_seeds
from hetev_core.bootstrap import FEWEST_PATIENTS
from hetev_core.metrics import auroc

_MOST_GROUPS = 12  # of one column; the rarer ones are joined
Groups = Iterator[tuple[str, np.ndarray]]  # each group's name, and a mask of its samples


def subgroups_part(comparison: Comparison, columns: PatientColumns) -> Part:
    first, samples = comparison.entries[0], comparison.samples
    details: list[list[Cell]] = []
    aurocs: list[list[Cell]] = []
    for name, mask in _groups(comparison, columns):
        members = np.flatnonzero(mask)
        if not len(members):
            continue
        labels, seeds = samples.labels[members], [risks[members] for risks in first.risks]
        bootstrap = Bootstrap(samples.patient[members], labels)
        sizes = [bootstrap.patients, len(labels), int(labels.sum())]
        rates = [float(labels.mean()), over_seeds([risks.mean() for risks in seeds])]
        areas = [draws.estimate() for draws in by_measure([bootstrap.areas(risks) for risks in seeds])]
        details.append([name, *sizes, *rates, *areas])
        by_model = [[auroc(labels, risks[members]) for risks in entry.risks] for entry in comparison.entries]
        aurocs.append([name, *map(over_seeds, by_model)])

    caption = (
        f"Performance of {first.label} by group. A group with one outcome only has no AUROC or average precision, "
        f"and one with under {FEWEST_PATIENTS} patients of either outcome has no intervals."
    )
    header = ["Group", "Patients", "Samples", "Positive", "Observed rate", "Mean prediction"]
    tables = [Table("subgroups", caption, [*header, "AUROC", "Average precision"], details)]
    if len(comparison.entries) > 1:
        models = [entry.label for entry in comparison.entries]
        tables.append(Table("subgroup auroc", "The AUROC of each model by group.", ["Group", *models], aurocs))
    return Part("Subgroups", tables=tables, folded=True)


def _groups(comparison: Comparison, columns: PatientColumns) -> Groups:
    samples = comparison.samples
    sex = samples.column("sex").to_numpy(zero_copy_only=False)
    yield "Female", sex == "F"
    yield "Male", sex == "M"
    yield "Sex unknown", (sex != "F") & (sex != "M")

    age = samples.column("age").cast(pa.float64()).to_numpy(zero_copy_only=False)
    yield "Under 45", age < 45
    yield "45 to 64", (age >= 45) & (age < 65)
    yield "65 to 79", (age >= 65) & (age < 80)
    yield "80 and over", age >= 80
    yield "Age unknown", np.isnan(age)

    for name in ("site", "fold"):
        values = samples.column(name).cast(pa.string())
        if len(pc.unique(values)) > 1:
            yield from _by_value(name.capitalize(), values)
    for name in columns.subgroups:
        values, cuts = columns.subgroup(name, comparison), columns.cuts(name)
        yield from _by_value(name, values) if cuts is None else _by_band(name, values, cuts)


def _by_value(name: str, values: pa.Array) -> Groups:
    known = values.drop_null().value_counts()
    commonest = known.field("values").take(pc.array_sort_indices(known.field("counts"), "descending"))
    shown = commonest[:_MOST_GROUPS].sort()
    position = np.asarray(pc.fill_null(pc.index_in(values, shown), -1))
    for number, value in enumerate(shown.cast(pa.string()).to_pylist()):
        yield f"{name}: {value}", position == number
    unknown = np.asarray(values.is_null())
    yield f"{name}: {len(commonest) - len(shown):,} rarer values", (position < 0) & ~unknown
    yield f"{name} unknown", unknown


def _by_band(name: str, values: pa.Array, cuts: np.ndarray) -> Groups:
    numbers = values.to_numpy(zero_copy_only=False)
    yield f"{name}: up to {cuts[0]:g}", numbers <= cuts[0]
    for low, high in pairwise(cuts):
        yield f"{name}: over {low:g}, up to {high:g}", (numbers > low) & (numbers <= high)
    yield f"{name}: over {cuts[-1]:g}", numbers > cuts[-1]
    yield f"{name} unknown", np.isnan(numbers)
