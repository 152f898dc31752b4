"""The Typer application, and the one place where an expected error becomes a message."""

import importlib
import os
import pkgutil
import sys

import typer

from cli import commands
from clinical_text.errors import TextError
from reporting.errors import ReportError
from tfrecords_spec.errors import DataError

# Tracebacks stay plain: Typer's own can print local variables, which hold patient data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def hetev() -> None:
    """From raw clinical records to trained models and a report. New here? Run `hetev demo`."""


for found in pkgutil.iter_modules(commands.__path__):
    command = importlib.import_module(f"cli.commands.{found.name}").command
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=found.name)
    else:
        app.command(found.name)(command)


def main() -> None:
    os.umask(0o077)  # Everything that a command writes holds patient data.
    try:
        app(prog_name="hetev")
    except (DataError, TextError, ReportError, OSError) as error:
        typer.secho(f"Error: {error}", fg="red", err=True)
        sys.exit(1)
