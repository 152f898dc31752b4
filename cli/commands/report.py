from pathlib import Path
from typing import Annotated

import typer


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
) -> None:
    """Compare trained runs on one page that works offline.

    Example: hetev report runs/helstm-death-0 runs/gbt-death-0 --export paper
    """
    from reporting.pages import check_page_path, write_page
    from reporting.report import build_report

    check_page_path(out)
    report = build_report(runs or [Path("runs")])
    if export and not export.is_dir():
        from tfrecords_spec.folders import make_private

        make_private(export)
    write_page(out, report.html())
    for sentence in report.left_out:
        typer.echo(sentence)
    typer.echo(f"Wrote {out}")
    if export:
        typer.echo(f"Wrote {report.export(export)} files to {export}")
