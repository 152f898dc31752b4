"""hetev agreement"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    first: Annotated[Path, typer.Argument(help="A brat folder, .jsonl or CoNLL file.")],
    second: Annotated[Path, typer.Argument(help="Another labelling of some or all of the same texts.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Cohen's kappa and F1 between two labellings, strict and un-strict, by type.

    Example: hetev agreement physician linguist
    """
    from collections import Counter
    from dataclasses import astuple

    from cli.terminal import as_json, print_table, say
    from cli.text_output import irregularities
    from clinical_text.agreement import agreement, pair_documents
    from clinical_text.annotations import read_annotations

    counts = Counter[str]()
    ours, theirs = read_annotations([first], counts), read_annotations([second], counts)
    pairs = pair_documents(ours, theirs)
    found = agreement(pairs)
    if json:
        typer.echo(as_json({"documents": len(pairs), "types": found}))
    else:
        header = ["Type", ">Spans,\nfirst", ">Spans,\nsecond"]
        header += [f">{measure},\n{way}" for measure in ("Kappa", "F1") for way in ("strict", "un-strict")]
        print_table(None, header, [(kind, *astuple(row)) for kind, row in found.items()])
        say(f"On the {len(pairs):,} documents in both. The first has {len(ours):,}, and the second {len(theirs):,}.")
    for remark in irregularities(counts):
        say(remark, warning=True, aside=True)
