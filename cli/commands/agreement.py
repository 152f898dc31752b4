"""hetev agreement"""

from pathlib import Path
from typing import Annotated

import typer

from cli.text_options import ColumnNames, Encoding


def command(
    first: Annotated[Path, typer.Argument(help="A reviewer's exported .csv. For spans: brat, .jsonl or CoNLL.")],
    second: Annotated[Path, typer.Argument(help="Another's, of some or all of the same cases or texts.")],
    out: Annotated[
        Path | None, typer.Option(help="For cases, the file to adjudicate in.", show_default="adjudicate.csv")
    ] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Cohen's kappa between two reviewers of cases, or between two labellings of spans.

    Examples: hetev agreement ann.csv bo.csv, or hetev agreement physician linguist
    """
    from cli.extraction_output import show_case_agreement
    from cli.text_output import show_span_agreement
    from hetev.agreements import SpanAgreement, agreement, holds_cases

    if holds_cases(first):
        out = out or Path("adjudicate.csv")
    found = agreement(first, second, out=out, column=column, encoding=encoding)
    if isinstance(found, SpanAgreement):
        show_span_agreement(found, json=json)
    else:
        show_case_agreement(found, json=json)
