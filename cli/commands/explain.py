"""hetev explain"""

from pathlib import Path
from typing import Annotated

import typer

from cli.commands.predict import At, DateOrder, MaxUnreadable, Run, Source


def command(
    run: Run,
    source: Source,
    subject: Annotated[int, typer.Option(help="The patient's subject_id.")],
    out: Annotated[Path | None, typer.Option(help="The page.", show_default="explain-SUBJECT.html")] = None,
    at: At = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = None,
) -> None:
    """Write a page with one patient's risk over time and the events that drove it.

    Example: hetev explain runs/helstm-mortality-48h-0 new-patients.csv --subject 132539
    """
    from cli.explaining import explain
    from cli.page_file import check_page_path, write_page
    from cli.progress import progress_bars
    from hetev.reporting.explanation import render_explanation

    out = out or Path(f"explain-{subject}.html")
    check_page_path(out)
    with progress_bars() as progress:
        progress.add_task(f"Explaining subject {subject}", total=None)
        explanation = explain(run, source, subject, at=at, date_order=date_order, max_unreadable=max_unreadable)
    write_page(out, render_explanation(explanation))
    typer.echo(f"Wrote {out}")
