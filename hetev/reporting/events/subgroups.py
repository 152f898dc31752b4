"""Held-out performance by age and sex."""

import numpy as np

from hetev.reporting.bootstrap import FEWEST_PATIENTS, Bootstrap
from hetev.reporting.events.entries import Entry
from hetev.reporting.sections import Part
from hetev.reporting.tables import Cell, Table, over_seeds
from hetev_core.metrics import auroc


def subgroups_part(entries: list[Entry]) -> Part:
    reference = entries[0]
    held_out = reference.seeds[0].held_out
    groups = _groups(*held_out.ages_and_sexes())
    rows: list[list[Cell]] = []
    for name, members in groups.items():
        labels = held_out.labels[members]
        bootstrap = Bootstrap(held_out.subjects[members], labels)
        seeds = [run.held_out.probabilities[members] for run in reference.seeds]
        rates = float(labels.mean()), over_seeds([probabilities.mean() for probabilities in seeds])
        areas = [draws.estimate() for draws in bootstrap.score(seeds)[:2]]
        rows.append([name, bootstrap.patients, len(labels), int(labels.sum()), *rates, *areas])
    caption = (
        f"Held-out performance of {reference.label} by sex and age. A group with one outcome only has no AUROC or "
        f"average precision, and one with under {FEWEST_PATIENTS} patients of either outcome has no intervals."
    )
    header = ["Group", "Patients", "Samples", "Positive", "Observed rate", "Mean prediction"]
    tables = [Table("subgroups", caption, [*header, "AUROC", "Average precision"], rows)]
    if len(entries) > 1:
        rows = [
            [entry.label]
            + [
                over_seeds(
                    [auroc(held_out.labels[members], run.held_out.probabilities[members]) for run in entry.seeds]
                )
                for members in groups.values()
            ]
            for entry in entries
        ]
        tables.append(Table("subgroup auroc", "Held-out AUROC of each model by group.", ["Model", *groups], rows))
    return Part("Age and sex", tables=tables)


def _groups(age: np.ndarray, sex: np.ndarray) -> dict[str, np.ndarray]:
    """The samples of each group that has any."""
    groups = {
        "Female": sex == "F",
        "Male": sex == "M",
        "Sex unknown": (sex != "F") & (sex != "M"),
        "Under 45": age < 45,
        "45 to 64": (age >= 45) & (age < 65),
        "65 to 79": (age >= 65) & (age < 80),
        "80 and over": age >= 80,
        "Age unknown": np.isnan(age),
    }
    return {name: np.flatnonzero(members) for name, members in groups.items() if members.any()}
