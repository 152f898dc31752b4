"""hetev evaluate"""

from pathlib import Path
from typing import Annotated

import typer

import hetev
from cli.commands.predict import ColumnNames, Encoding
from cli.progress import shown_progress


def command(
    run: Annotated[Path, typer.Argument(help="The run folder of a tagger.")],
    annotations: Annotated[list[Path], typer.Option(help="A brat folder, .jsonl or CoNLL file. May be repeated.")],
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    conll: Annotated[
        Path | None, typer.Option(help="Also write the tagger's own labelling to this CoNLL file.")
    ] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
) -> None:
    """Score a tagger on annotated documents, and keep the result in its run folder for `hetev report`.

    Example: hetev evaluate runs/crf-corpus-0 --annotations test
    """
    from cli.text_output import show_evaluation

    with shown_progress():
        scores = hetev.evaluate(run, annotations=annotations, conll=conll, column=column, encoding=encoding)
    show_evaluation(scores, json=json)
