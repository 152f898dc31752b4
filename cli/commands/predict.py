"""hetev predict"""

from pathlib import Path
from typing import Annotated

import typer

import hetev
from cli.progress import shown_progress
from cli.terminal import say

Run = Annotated[Path, typer.Argument(help="An event model's run folder.")]
Source = Annotated[str, typer.Argument(help="Raw records, in any layout that preprocess reads.")]
At = Annotated[
    str | None,
    typer.Option(help="A file of subject_id and prediction_time.", show_default="the task's, or the latest record"),
]
ColumnNames = Annotated[
    list[str] | None, typer.Option(help="Your name for a column, as subject_id=MRN. May be repeated.")
]
Encoding = Annotated[str | None, typer.Option(help="Of text files, such as windows-1252.", show_default="utf-8")]
Concepts = Annotated[str | None, typer.Option(help="A table of code, concept and unit, for your own codes.")]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, where dates like 01/02/2024 leave it open.")]
MaxUnreadable = Annotated[
    float | None,
    typer.Option(help="The percentage of a file's rows that may be unreadable.", show_default="the lake's"),
]


def command(
    run: Run,
    source: Source,
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.")],
    at: At = None,
    allow_code: Annotated[
        list[str] | None, typer.Option(help="Score although this input is absent or unusual. May be repeated.")
    ] = None,
    concepts: Concepts = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = None,
) -> None:
    """Score raw records with a trained run. Needs no labels and no lake.

    Example: hetev predict runs/helstm-mortality-48h-0 new-patients.csv --out risks.csv
    """
    options = dict(locals())
    from hetev.prediction import remarks_of
    from hetev_core.event_runs import PROBABILITY

    with shown_progress():
        risks = hetev.predict(**options)
    say(f"Wrote {len(risks) - risks[PROBABILITY].null_count:,} predictions to {out}.")
    for remark in remarks_of(risks):
        for line in remark.splitlines():
            say(line)
