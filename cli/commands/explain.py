"""hetev explain"""

import re
from pathlib import Path
from typing import Annotated

import typer

import hetev
from cli.commands.predict import At, ColumnNames, Concepts, DateOrder, Encoding, MaxUnreadable, Run, Source
from cli.progress import shown_progress
from cli.terminal import say


def command(
    run: Run,
    source: Source,
    subject: Annotated[str, typer.Option(help="The patient's subject_id.")],
    out: Annotated[Path | None, typer.Option(help="The page.", show_default="explain-SUBJECT.html")] = None,
    at: At = None,
    allow_code: Annotated[
        list[str] | None, typer.Option(help="Explain although this input is absent or unusual. May be repeated.")
    ] = None,
    concepts: Concepts = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = None,
) -> None:
    """Write a page with one patient's risk, and how each measurement moved it.

    Example: hetev explain runs/helstm-mortality-48h-0 new-patients.csv --subject 132539
    """
    out = out or Path("explain-" + re.sub(r"[^\w.-]", "_", subject) + ".html")
    options = dict(locals())
    with shown_progress():
        hetev.explain(**options)
    say(f"Wrote {out}")
