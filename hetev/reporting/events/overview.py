"""Every model on every task and cohort in one table, with development and external cohorts side by side."""

from hetev.reporting.events.cautions import cautions_of
from hetev.reporting.events.performance import IDEALS, INTERVALS, MAIN, SEEDS, Performance, answer
from hetev.reporting.events.trained import grouped
from hetev.reporting.sections import Part, Section
from hetev.reporting.tables import Cell, Table
from hetev.reporting.wording import listed


def overview_section(performances: list[Performance]) -> Section:
    rows: list[list[Cell]] = []
    answers, cautions = [], []
    for performance in performances:
        comparison, labels = performance.comparison, performance.comparison.samples.labels
        cohort: list[Cell] = [comparison.data, comparison.role, comparison.task, len(labels), int(labels.sum())]
        for entry in comparison.entries:
            rows.append([*cohort, entry.label, *performance.estimates(entry.label)])
        where = f"{comparison.task} in {comparison.data}"
        if found := answer(performance):
            answers.append(f"{where} ({comparison.role}): {found}")
        cautions += [(where, caution) for caution in cautions_of(comparison)]

    caption = ["Performance in each cohort. Only models within one cohort and task are paired."]
    if any(performance.has_seeds for performance in performances):
        caption.append(SEEDS)
    header = ["Data set", "Validation", "Task", "Samples", "Positive", "Model", *MAIN]
    table = Table("performance", " ".join([*caption, INTERVALS, IDEALS]), header, rows, heading_columns=5)
    return Section(
        "Overview",
        "",
        [Part("Performance", tables=[table])],
        [f"For {listed(where for where, _ in same)}: {same[0][1]}" for same in grouped(cautions, lambda pair: pair[1])],
        generated=any(performance.comparison.samples.generated for performance in performances),
        answers=answers,
        is_overview=True,
    )
