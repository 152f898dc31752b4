"""The Typer application, and the one place where an expected error becomes a message."""

import importlib
import os
import signal
import sys
from typing import Annotated

import typer

from cli.process import tune_process
from hetev_core.errors import NO_ROOM, DataError

COMMANDS = {
    "From records to a report": ("demo", "preprocess", "inspect", "label", "train", "ablate", "report"),
    "With a trained run": ("predict", "evaluate", "explain", "export"),
    "With notes": ("extract", "validate", "agreement"),
}

_KEPT = "Earlier results are as they were."

# Tracebacks stay plain: Typer's own can print local variables, which hold patient data.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"hetev {version('hetev')}")
        raise typer.Exit


@app.callback()
def hetev(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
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
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A scheduler's stop tidies up as Ctrl-C does.
    tune_process()
    try:
        app(prog_name="hetev")
    except (DataError, OSError) as error:
        typer.secho(f"Error: {_described(error)}", fg="red", err=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            typer.secho(f"Interrupted. {_KEPT} Repeat the command to go on.", fg="yellow", err=True)
        raise


def _described(error: Exception) -> str:
    if not (isinstance(error, OSError) and error.errno):
        return str(error)
    cause = os.strerror(error.errno)
    if error.filename:
        cause = f"{error.filename}: {cause}"
    if error.errno in NO_ROOM:
        return f"{cause}. {_KEPT} Free some space, then repeat the command."
    return f"{cause}. Check that path and your rights to it, or choose another."
