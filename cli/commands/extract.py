from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.text_options import ColumnNames, Encoding


def command(
    notes: Annotated[str, typer.Argument(help="Documents, a table of notes, MIMIC, OMOP, or a lake.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    model: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Find the spans with this trained tagger, not the lexicon.")
    ] = None,
    lexicon: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A CSV file of further terms, with columns term and type.")
    ] = None,
    limit: Annotated[
        list[str] | None, typer.Option(metavar="TEST=VALUE", help="An upper limit of normal: 'troponin T=14 ng/L'.")
    ] = None,
    troponin_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="ng/mL or ng/L, for a troponin that a note gives with no unit.")
    ] = None,
    labs: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="A lake or records, for troponin.", show_default="NOTES"),
    ] = None,
    concepts: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of code, concept and unit, for the troponins of --labs.")
    ] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="Where dates like 01/02/2024 leave it open.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier, unedited result.")] = False,
) -> None:
    """Find evidence of acute myocardial infarction in notes, and list the cases for review.

    Example: hetev extract summaries --out ami
    """
    options = dict(locals())
    import hetev
    from cli.extraction_output import show_extraction
    from cli.progress import shown_progress

    with shown_progress():
        extraction = hetev.extract(**options)
    show_extraction(extraction)
