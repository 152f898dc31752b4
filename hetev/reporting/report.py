"""From run folders to the report's page and its exported files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hetev.reporting.charts import Chart
from hetev.reporting.events.ablations import ablation_sections
from hetev.reporting.events.models import model_sections
from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.pages import render
from hetev.reporting.runs import EXTRACTION, Run, find_runs
from hetev.reporting.sections import Section
from hetev.reporting.tables import Table
from hetev.reporting.text.ablations import text_ablation_sections
from hetev.reporting.text.extractions import extraction_sections
from hetev.reporting.text.taggers import tagger_sections, word_feature_sections
from hetev_core import event_runs
from hetev_core.errors import DataError

Builder = Callable[[list[Run]], Iterable[Section | str]]
"""Takes every run of one kind. Yields sections, and a sentence for each run that it leaves out."""

# By run.json's "kind", in the page's order. Event models come before them all.
BUILDERS: dict[str, Builder] = {
    event_runs.ABLATION_KIND: ablation_sections,
    EXTRACTION: extraction_sections,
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

    def contents(self) -> Iterator[tuple[str, Table | Chart | str, list[str]]]:
        """Each table, chart and text that is exported, between its files' name and the cautions that it carries."""
        taken: set[str] = set()
        for prefix, section in self.sections.items():
            for part in section.parts:
                named: list[tuple[str, Table | Chart | str]] = [(table.name, table) for table in part.tables]
                named += [(chart.name, chart) for chart in part.charts]
                if part.text_file:
                    named.append((part.text_file, "\n\n".join(part.notes)))
                for name, content in named:
                    yield _new_name(f"{prefix} {name}", taken), content, section.exported_cautions

    def files(self) -> Iterator[tuple[str, str]]:
        """The name and the text of each exported file: tables as CSV and LaTeX, and charts as SVG."""
        for name, content, cautions in self.contents():
            if isinstance(content, Table):
                yield f"{name}.csv", content.csv(cautions)
                yield f"{name}.tex", content.latex(cautions)
            elif isinstance(content, Chart):
                yield f"{name}.svg", content.svg(cautions)
            else:
                yield f"{name}.txt", "\n\n".join([content, *cautions]) + "\n"


def build_report(paths: Sequence[Path], columns: PatientColumns | None = None) -> Report:
    """Each path is a run or a folder of runs. `columns` are the user's subgroups and clinical scores."""
    runs = find_runs(paths)
    columns = columns or PatientColumns()
    if (columns.subgroups or columns.scores) and all(run.kind != event_runs.KIND for run in runs):
        raise DataError("--subgroup and --score apply to event models, and there is none among these runs.")
    builders: dict[str, Builder] = {event_runs.KIND: partial(model_sections, columns=columns), **BUILDERS}
    report = Report()
    taken: set[str] = set()
    for kind, builder in builders.items():
        chosen = [run for run in runs if run.kind == kind]
        if not chosen:
            continue
        for built in builder(chosen):
            if isinstance(built, Section):
                report.sections[_new_name(built.title, taken)] = built
            else:
                report.left_out.append(built)
    for run in runs:
        if run.kind not in builders:
            report.left_out.append(f"{run.name} is left out: a run of kind {run.kind} has no results to show.")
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
