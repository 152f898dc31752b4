"""hetev train"""

from pathlib import Path
from typing import Annotated, Any

import typer

import hetev
from cli.commands.predict import ColumnNames, Encoding
from cli.progress import shown_progress
from hetev.text.models import TEXT_OPTIONS
from keras_models.models import MODELS

_EVENTS, _TEXT = "Event models", "Text models"


def _option(help_text: str, panel: str | None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help_text, rich_help_panel=panel, **more)


DropCode = Annotated[list[str] | None, _option("Keep a code, or PREFIX*, from the model. May be repeated.", _EVENTS)]
AllowCode = Annotated[list[str] | None, _option("Let a code all but decide the label. May be repeated.", _EVENTS)]


def command(
    model: Annotated[
        str, typer.Argument(help=f"For events: {', '.join(MODELS)}. For text: {', '.join(TEXT_OPTIONS)}.")
    ],
    lake: Annotated[str | None, typer.Option(help="The lake's folder or gs:// path.", show_default="lake")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/MODEL-TASK-SEED")] = None,
    preset: Annotated[str | None, typer.Option(help="default, or paper for the paper's model.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs that will run.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes the run, except for word2vec.")] = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish an interrupted run, or keep a finished one.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished or interrupted run.")] = False,
    min_count: Annotated[int | None, typer.Option(min=1, help="Drop event types or words seen less often.")] = None,
    units: Annotated[int | None, typer.Option(min=1, max=2048, help="A network's hidden size.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, help="A network's step size.")] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    task: Annotated[str | None, _option("What to predict.", _EVENTS, show_default="your labels, or the first")] = None,
    inputs: Annotated[
        str | None, _option("all, raw, or concepts for a run that fits any source.", _EVENTS, show_default="all")
    ] = None,
    concepts: Annotated[str | None, _option("A table of code, concept and unit, beside the lake's.", _EVENTS)] = None,
    split: Annotated[
        str | None,
        _option("70/10/20, date, date:2023-01-01, site or site:NAME.", _EVENTS, show_default="the lake's"),
    ] = None,
    splits: Annotated[str | None, _option("A table of subject_id and split.", _EVENTS)] = None,
    folds: Annotated[int | None, _option("Cross-validate by patient, then train on everyone.", _EVENTS, min=2)] = None,
    init: Annotated[Path | None, _option("A run of the same model, to adapt to this lake.", _EVENTS)] = None,
    tune: Annotated[
        str | None, _option("What --init adapts: calibration or all.", _EVENTS, show_default="all of a network")
    ] = None,
    drop_code: DropCode = None,
    allow_code: AllowCode = None,
    set: Annotated[list[str] | None, _option("A model's setting, as NAME=VALUE. May be repeated.", _EVENTS)] = None,
    max_events: Annotated[int | None, _option("How many of a sample's last events are read.", _EVENTS, min=3)] = None,
    epoch_samples: Annotated[int | None, _option("Thin each epoch to this many samples.", _EVENTS, min=1)] = None,
    annotations: Annotated[
        list[Path] | None, _option("A brat folder, .jsonl or CoNLL. May be repeated.", _TEXT)
    ] = None,
    notes: Annotated[list[str] | None, _option("Notes to read in place of the lake's. May be repeated.", _TEXT)] = None,
    vectors: Annotated[Path | None, _option("A word2vec run, or a file of vectors.", _TEXT)] = None,
    clusters: Annotated[Path | None, _option("A brown run, or a file of clusters.", _TEXT)] = None,
    no_word_features: Annotated[bool, _option("Learn nothing from the notes.", _TEXT, "--no-word-features")] = False,
    pos: Annotated[bool, _option("Give crf the parts of speech.", _TEXT, "--pos")] = False,
    size: Annotated[int | None, _option("Dimensions of word2vec (100), or clusters of brown (1000).", _TEXT)] = None,
    networks: Annotated[int | None, _option("How many networks of bilstm-crf vote.", _TEXT, min=1, max=10)] = None,
) -> None:
    """Train a model and write its run folder.

    Examples: hetev train helstm --task mortality-48h, or hetev train bilstm-crf --annotations corpus
    """
    options = dict(locals())
    with shown_progress():
        run = hetev.train(**options)
    if model in TEXT_OPTIONS:
        from cli.text_output import show_trained

        show_trained(run)
    else:
        from cli.event_training import show_run

        show_run(run)
