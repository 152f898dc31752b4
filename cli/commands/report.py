from pathlib import Path
from typing import Annotated

import typer

import hetev

_PATIENTS = "Subgroups and clinical scores"


def command(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUN]...", help="Run folders, or folders of runs.", show_default="runs"),
    ] = None,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write each table as CSV and LaTeX, and each figure as SVG, here."),
    ] = None,
    patients: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A table with subject_id and further columns, which no model reads. Repeatable.",
            rich_help_panel=_PATIENTS,
        ),
    ] = None,
    subgroup: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Break the results down by it. Repeatable.", rich_help_panel=_PATIENTS),
    ] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare the models with it. Repeatable.", rich_help_panel=_PATIENTS),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=NAME", help="As in subject_id=MRN. Repeatable.", rich_help_panel=_PATIENTS),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the tables, if not UTF-8.", rich_help_panel=_PATIENTS)
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy", help="For dates that could be either.", rich_help_panel=_PATIENTS)
    ] = None,
) -> None:
    """Compare trained runs on one page that works offline.

    Example: hetev report runs/helstm-death-0 runs/gbt-death-0 --export paper
    """
    from cli.progress import shown_progress
    from cli.terminal import say

    with shown_progress():
        written = hetev.report(
            runs,
            out=out,
            export=export,
            patients=patients,
            subgroup=subgroup,
            score=score,
            column=column,
            encoding=encoding,
            date_order=date_order,
        )
    for answer in written.answers:
        say(answer)
    for sentence in [*written.cautions, *written.remarks]:
        say(sentence, warning=True)
    say(f"Wrote {written.page}")
    if export:
        say(f"Wrote {len(written.exported)} files to {export}")
