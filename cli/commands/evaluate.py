"""hetev evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hetev
from cli.commands.predict import ColumnNames, Concepts, DateOrder, Encoding, MaxUnreadable
from cli.next_steps import report_command
from cli.progress import shown_progress
from cli.terminal import as_json, print_table, say

if TYPE_CHECKING:
    from hetev.evaluation import EventScores

_MEASURES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}


def command(
    run: Annotated[Path, typer.Argument(help="The run folder of an event model or a tagger.")],
    source: Annotated[str | None, typer.Argument(help="For an event model: other records, or another lake.")] = None,
    labels: Annotated[
        str | None,
        typer.Option(help="A table of subject_id, prediction_time and boolean_value.", show_default="the run's task"),
    ] = None,
    task: Annotated[str | None, typer.Option(help="The lake's name for the run's task.")] = None,
    name: Annotated[str | None, typer.Option(help="The cohort's title in the report.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    concepts: Concepts = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = None,
    annotations: Annotated[
        list[Path] | None, typer.Option(help="For a tagger: a brat folder, .jsonl or CoNLL file. May be repeated.")
    ] = None,
    conll: Annotated[Path | None, typer.Option(help="Also write a tagger's own labelling to this CoNLL file.")] = None,
) -> None:
    """Score a run on other data, and keep the result in its run folder for `hetev report`.

    Examples: hetev evaluate runs/helstm-sepsis-0 other-lake, or hetev evaluate runs/crf-corpus-0 --annotations test
    """
    options = {option: value for option, value in locals().items() if option != "json"}
    with shown_progress():
        scores = hetev.evaluate(**options)
    if source is None:
        from cli.text_output import show_evaluation

        show_evaluation(scores, json=json)
    else:
        _show(scores, run, json=json)


def _show(scores: "EventScores", run: Path, *, json: bool) -> None:
    if json:
        typer.echo(as_json(scores.measures))
    else:
        intervals = {title: getattr(scores, name) for name, title in _MEASURES.items()}
        rows = [(title, found.value, found.low, found.high) for title, found in intervals.items()]
        title = f"{scores.name}: {scores.positives:,} positive of {scores.samples:,} samples"
        print_table(title, ["Measure", ">Value", ">95% from", ">to"], rows)
    if scores.own_patients_left_out:
        say(f"The run's own patients were left out: {scores.own_patients_left_out:,}.", aside=json)
    for kind, sentences in ("Missing", scores.missing_inputs), ("Shifted", scores.shifted_inputs):
        for sentence in sentences:
            say(f"{kind}: {sentence}", warning=True, aside=json)
    for line in "\n".join([*scores.remarks, f"Next: {report_command(run)}"]).splitlines():
        say(line, aside=json)
