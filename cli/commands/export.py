"""hetev export"""

from pathlib import Path
from typing import Annotated

import typer

import hetev
from cli.terminal import say


def command(
    run: Annotated[Path, typer.Argument(help="An event model's run folder.")],
    out: Annotated[Path | None, typer.Option(help="The copy's folder.", show_default="exports/RUN")] = None,
    min_patients: Annotated[int, typer.Option(min=1, help="Withhold strings seen in fewer patients.")] = 11,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier copy.")] = False,
) -> None:
    """Copy a run without its patients' ids, predictions and rare strings.

    Example: hetev export runs/helstm-death-0
    """
    copy = hetev.export(run, out=out, min_patients=min_patients, overwrite=overwrite)
    say(
        f"Wrote {copy.path}. It withholds {copy.withheld:,} codes and categories seen in under {min_patients} patients."
    )
    say("Weights still derive from patient data: check that your data use agreement lets you share them.")
