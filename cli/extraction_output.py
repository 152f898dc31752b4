"""What the commands about AMI cases print."""

from typing import TYPE_CHECKING

import pyarrow as pa
import typer
from msgspec import structs

from cli.next_steps import report_command
from cli.terminal import as_json, print_table, say
from cli.text_output import show_remarks
from clinical_text.case_lists import CHOICES, EVERY_CASE, MEASURES, SUBTYPES, WITH_LABS
from hetev.extraction.result import Extraction

if TYPE_CHECKING:
    from hetev.extraction.reviewers import CaseAgreement
    from hetev.validation import Validation

_MOST_SHOWN = 20


def show_extraction(extraction: Extraction) -> None:
    counts, cases = extraction.counts, extraction.counts.cases
    show_remarks(extraction.remarks)
    for cause, count in counts.left_out.items():
        say(f"Left out {count:,} notes: {cause}.")
    with_labs = f", {cases[WITH_LABS]:,} with results from the lab table" if cases[WITH_LABS] else ""
    say(f"Notes read: {counts.notes:,}. Spans: {counts.entities:,}. Cases: {cases[EVERY_CASE]:,}{with_labs}.")
    worcester = ", ".join(f"{cases[verdict]:,} {verdict}" for verdict in CHOICES["whas"])
    say(f"Acute MI diagnosed: {cases['ami']:,}. Worcester criteria: {worcester}.")
    if subtypes := [f"{cases[name]:,} {name}" for name in SUBTYPES if cases[name]]:
        say(f"Subtypes: {', '.join(subtypes)}.")
    if extraction.path:
        say(f"Wrote {extraction.path}. Open {extraction.path / 'review.html'} to check the cases.")


def show_validation(validation: "Validation", *, json: bool) -> None:
    if json:
        listed = {
            "disagreements": validation.disagreements.to_pylist(),
            "path": validation.path and str(validation.path),
        }
        typer.echo(as_json(structs.asdict(validation) | listed))
    else:
        say(f"{validation.cases:,} cases, against {validation.against} ({validation.reference}).")
        rows = [(label, *structs.astuple(getattr(validation, name))) for name, label in MEASURES.items()]
        print_table(None, ["Measure", ">Value", ">95% low", ">95% high"], rows)
        say(
            f"True yes {validation.true_positives:,}, false yes {validation.false_positives:,}, "
            f"false no {validation.false_negatives:,}, true no {validation.true_negatives:,}."
        )
        columns = {"doc_id": "Note", "hadm_id": "Admission", "ami": "hetev", "reference": "Reference"}
        _show_cases("Disagreements", validation.disagreements, columns | {"ami_probability": ">Probability"})
        if validation.path:
            report = report_command(validation.path.parent.parent)
            say(f"{validation.path} lists every disagreement, with its reason. Next: {report}")
    show_remarks(validation.remarks)


def show_case_agreement(found: "CaseAgreement", *, json: bool) -> None:
    if json:
        listed = {"differences": found.differences.to_pylist(), "path": found.path and str(found.path)}
        typer.echo(as_json(vars(found) | listed))
    else:
        say(f"{found.cases:,} cases were decided by both {found.reviewers[0]} and {found.reviewers[1]}.")
        rows = [(name, row.cases, row.agreed, *structs.astuple(row.kappa)) for name, row in found.verdicts.items()]
        print_table(None, ["Verdict", ">Cases", ">Agreed", ">Kappa", ">95% low", ">95% high"], rows)
        columns = {"doc_id": "Note", "hadm_id": "Admission", "first_ami": "First's ami", "second_ami": "Second's ami"}
        _show_cases("Cases that differ", found.differences, columns | {"differs": "In"})
        if found.path:
            say(f"Wrote {found.path}. Fill in its empty `ami` cells, then: hetev validate DIR --against {found.path}")
    show_remarks(found.remarks)


def _show_cases(title: str, cases: pa.Table, headings: dict[str, str]) -> None:
    if not len(cases):
        return
    shown = [name for name in headings if cases[name].null_count < len(cases)]
    rows = [row.values() for row in cases.select(shown).slice(0, _MOST_SHOWN).to_pylist()]
    count = f"the first {_MOST_SHOWN} of {len(cases):,}" if len(cases) > _MOST_SHOWN else f"{len(cases):,}"
    print_table(f"{title} ({count})", [headings[name] for name in shown], map(list, rows))
