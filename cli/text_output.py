"""What the text commands print and write."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
import typer

from clinical_text.scores import Counts


def say(line: str, *, warning: bool | None = False) -> None:
    """A warning goes to standard error in yellow. With None it goes there plain, as progress does."""
    printable = "".join(character if character.isprintable() else " " for character in line)
    typer.secho(printable, fg="yellow" if warning else None, err=warning is not False)


def irregularities(counts: Counter[str]) -> list[str]:
    return [f"{count:,} {rule}." for rule, count in counts.items() if count]


def as_json(content: object) -> str:
    return msgspec.json.format(msgspec.json.encode(content)).decode()


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column holds names, and the others numbers."""
    from cli.lake_tables import plain_console, print_table

    cells = [
        [f"{cell:.3f}" if isinstance(cell, float) else "n/a" if cell is None else cell for cell in row] for row in rows
    ]
    print_table(plain_console(), None, [header[0], *(f">{name}" for name in header[1:])], cells)


def show_scores(first_column: str, totals: dict[str, Counts]) -> None:
    rows = [
        (name, c.gold, c.strict.precision, c.strict.recall, c.strict.f1, c.overlap.f1) for name, c in totals.items()
    ]
    show_table([first_column, "Spans", "Precision", "Recall", "Strict F1", "Overlap F1"], rows)
