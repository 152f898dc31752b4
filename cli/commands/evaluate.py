"""hetev evaluate"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[Path, typer.Argument(help="The run folder of a tagger.")],
    annotations: Annotated[list[Path], typer.Option(help="A brat folder, .jsonl or CoNLL file. May be repeated.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    conll: Annotated[
        Path | None, typer.Option(help="Also write the tagger's own labelling to this CoNLL file.")
    ] = None,
) -> None:
    """Score a tagger on annotated documents, and keep the result in its run folder for `hetev report`.

    Example: hetev evaluate runs/crf-corpus-0 --annotations test
    """
    from cli.text_evaluation import evaluate

    evaluate(run, annotations, conll, json=json)
