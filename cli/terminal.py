"""Printing lines, tables and JSON. Codes and paths are the user's text, so nothing in them is markup."""

from collections.abc import Iterable, Sequence

import msgspec
import typer
from rich import box
from rich.console import Console
from rich.table import Table


def say(line: str, *, warning: bool = False, aside: bool = False) -> None:
    """A warning is yellow. An aside goes to standard error, so that it stays out of piped output."""
    typer.secho(_printable(line), fg="yellow" if warning else None, err=aside)


def as_json(content: object) -> str:
    return msgspec.json.format(msgspec.json.encode(content)).decode()


def print_table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with > is that of a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name.lstrip(">"), justify="right" if name[0] == ">" else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if title:
        console.print(f"\n{title}", style="bold")
    console.print(table)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return format(value, "," if isinstance(value, int) else ".3f")
    return "n/a" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
