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
    from cli.page_file import check_page_path, write_page
    from cli.progress import progress_bars
    from hetev.reporting.report import build_report
    from hetev_core.folders import make_private, replacing

    check_page_path(out)
    with progress_bars() as progress:
        progress.add_task("Resampling patients and drawing", total=None)
        report = build_report(runs or [Path("runs")])
        page, files = report.html(), dict(report.files() if export else ())
    if export and not export.is_dir():
        make_private(export)
    write_page(out, page)
    for sentence in report.left_out:
        typer.echo(sentence)
    typer.echo(f"Wrote {out}")
    if export:
        for name, text in files.items():
            with replacing(export / name, durable=False) as draft:
                draft.write_bytes(text.encode())
        typer.echo(f"Wrote {len(files)} files to {export}")
