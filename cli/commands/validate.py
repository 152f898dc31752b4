"""hetev validate"""

from pathlib import Path
from typing import Annotated

import typer

from cli.text_options import ColumnNames, Encoding


def command(
    extraction: Annotated[Path, typer.Argument(help="A folder that `hetev extract` wrote, or its cases.csv.")],
    against: Annotated[
        str, typer.Option(metavar="FILE", help="doc_id or hadm_id with ami; reviewed-cases.csv; or ICD codes.")
    ],
    column: ColumnNames = None,
    encoding: Encoding = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Score a case list against chart review or billing codes, and keep the result for `hetev report`.

    Example: hetev validate ami --against reviewed-cases.csv
    """
    import hetev
    from cli.extraction_output import show_validation
    from cli.progress import shown_progress

    with shown_progress():
        validation = hetev.validate(extraction, against, column=column, encoding=encoding)
    show_validation(validation, json=json)
