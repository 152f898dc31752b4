"""From run folders to the report's page and its exported tables and figures."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hetev.reporting.events.ablations import ablation_sections
from hetev.reporting.events.models import model_sections
from hetev.reporting.pages import render
from hetev.reporting.runs import Run, find_runs
from hetev.reporting.sections import Section
from hetev.reporting.text.ablations import text_ablation_sections
from hetev.reporting.text.taggers import tagger_sections, word_feature_sections
from hetev_core.errors import DataError

# By run.json's "kind", in the page's order. A builder gets every run of its kind, and yields sections, or a sentence
# for each run that it leaves out.
BUILDERS: dict[str, Callable[[list[Run]], Iterable[Section | str]]] = {
    "events": model_sections,
    "event-ablation": ablation_sections,
    "tagger": tagger_sections,
    "text-ablation": text_ablation_sections,
    "word-features": word_feature_sections,
}


@dataclass
class Report:
    sections: dict[str, Section] = field(default_factory=dict)  # by a name fit for anchors and files
    left_out: list[str] = field(default_factory=list)

    def html(self) -> str:
        return render("report.html", sections=self.sections, left_out=self.left_out)

    def files(self) -> Iterator[tuple[str, str]]:
        """Each table as CSV and LaTeX and each chart as SVG, by file name."""
        taken: set[str] = set()
        for prefix, section in self.sections.items():
            for part in section.parts:
                for table in part.tables:
                    name = _new_name(f"{prefix} {table.name}", taken)
                    yield f"{name}.csv", table.csv(section.generated)
                    yield f"{name}.tex", table.latex(section.generated)
                for chart in part.charts:
                    yield _new_name(f"{prefix} {chart.name}", taken) + ".svg", chart.svg(section.generated)


def build_report(paths: Sequence[Path]) -> Report:
    runs = find_runs(paths)
    report = Report()
    taken: set[str] = set()
    for kind, builder in BUILDERS.items():
        chosen = [run for run in runs if run.kind == kind]
        for built in builder(chosen) if chosen else ():
            if isinstance(built, Section):
                report.sections[_new_name(built.title, taken)] = built
            else:
                report.left_out.append(built)
    report.left_out += [
        f"{run.name} is left out: a run of kind {run.kind} has no results to show."
        for run in runs
        if run.kind not in BUILDERS
    ]
    if not report.sections:
        raise DataError(" ".join(["There is nothing to report.", *report.left_out]))
    return report


def _new_name(title: str, taken: set[str]) -> str:
    name = stem = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:120] or "results"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name
