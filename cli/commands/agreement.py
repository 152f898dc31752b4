"""hetev agreement"""

from pathlib import Path
from typing import Annotated

import typer

from cli.text_options import ColumnNames, Encoding


def command(
    first: Annotated[Path, typer.Argument(help="A brat folder, .jsonl or CoNLL file.")],
    second: Annotated[Path, typer.Argument(help="Another labelling of some or all of the same texts.")],
    column: ColumnNames = None,
    encoding: Encoding = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Cohen's kappa and F1 between two labellings, strict and un-strict, by type.

    Example: hetev agreement physician linguist
    """
    from dataclasses import astuple

    import hetev
    from cli.terminal import as_json, print_table, say
    from cli.text_output import show_remarks

    found = hetev.agreement(first, second, encoding=encoding, column=column)
    if json:
        typer.echo(as_json({"documents": found.documents, "types": found.types}))
    else:
        header = ["Type", ">Spans,\nfirst", ">Spans,\nsecond"]
        header += [f">{measure},\n{way}" for measure in ("Kappa", "F1") for way in ("strict", "un-strict")]
        print_table(None, header, [(kind, *astuple(row)) for kind, row in found.types.items()])
        say(
            f"On the {found.documents:,} documents in both. "
            f"The first has {found.in_first:,}, and the second {found.in_second:,}."
        )
    show_remarks(found.remarks)
