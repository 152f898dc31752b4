"""The command that a user will want next, with the options that their own choices call for."""

import shlex
from pathlib import Path


def lake_option(lake: str) -> str:
    return "" if lake == "lake" else f" --lake {shlex.quote(lake)}"


def report_command(run: Path) -> str:
    if run.parent.resolve() == Path("runs").resolve():
        return "hetev report"
    return f"hetev report {shlex.quote(str(run))}"
