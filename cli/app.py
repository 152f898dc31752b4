"""The Typer application, and the one place where an expected error becomes a message."""

import importlib
import os
import sys

import typer

from clinical_text.errors import TextError
from reporting.errors import ReportError
from tfrecords_spec.errors import DataError

COMMANDS = {
    "From records to a report": ("demo", "preprocess", "inspect", "train", "ablate", "report"),
    "With an event model": ("predict", "explain", "export"),
    "With notes": ("extract", "evaluate", "agreement"),
}

# Tracebacks stay plain: Typer's own can print local variables, which hold patient data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def hetev() -> None:
    """From raw clinical records to trained models and a report. New here? Run `hetev demo`."""


for panel, names in COMMANDS.items():
    for name in names:
        command = importlib.import_module(f"cli.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)


def main() -> None:
    os.umask(0o077)  # Everything that a command writes holds patient data.
    try:
        app(prog_name="hetev")
    except (DataError, TextError, ReportError, OSError) as error:
        typer.secho(f"Error: {error}", fg="red", err=True)
        sys.exit(1)
