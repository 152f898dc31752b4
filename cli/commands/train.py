"""hetev train"""

from pathlib import Path
from typing import Annotated, Any

import typer

from cli.text_models import TAGGERS, TEXT_OPTIONS
from hetev_core.errors import DataError
from keras_models.models import MODELS

_EVENTS, _TEXT = "Event models", "Text models"
_EVERY_MODEL = ("model", "lake", "out", "seed", "resume", "overwrite")
_EVENT_OPTIONS = ("task", "preset", "epochs", "max_events", "min_count", "epoch_samples", "units", "learning_rate")


def _option(help_text: str, panel: str | None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help_text, rich_help_panel=panel, **more)


def command(
    model: Annotated[
        str, typer.Argument(help=f"For events: {', '.join(MODELS)}. For text: {', '.join(TEXT_OPTIONS)}.")
    ],
    lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/MODEL-TASK-SEED")] = None,
    preset: Annotated[str | None, typer.Option(help="default, or paper for the paper's model.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs that will run.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes the run, except for word2vec.")] = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run, and never restart it.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished run.")] = False,
    min_count: Annotated[int | None, typer.Option(min=1, help="Drop event types or words seen less often.")] = None,
    units: Annotated[int | None, typer.Option(min=1, max=2048, help="A network's hidden size.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, help="A network's step size.")] = None,
    task: Annotated[str | None, _option("What to predict.", _EVENTS, show_default="the lake's first")] = None,
    max_events: Annotated[int | None, _option("The window's length.", _EVENTS, min=3, show_default="1000")] = None,
    epoch_samples: Annotated[int | None, _option("Thin each epoch to this many windows.", _EVENTS, min=1)] = None,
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
    given = {name: v for name, v in locals().items() if name not in _EVERY_MODEL and v is not None and v is not False}
    if resume and overwrite:
        raise DataError("Choose one of --resume and --overwrite.")
    if model not in (*MODELS, *TEXT_OPTIONS):
        raise DataError(f"There is no model {model!r}. Choose from: {', '.join([*MODELS, *TEXT_OPTIONS])}.")
    known = TEXT_OPTIONS.get(model, _EVENT_OPTIONS)
    if unused := [name for name in given if name not in known]:
        unused_option, *options = (f"--{name.replace('_', '-')}" for name in (unused[0], *known))
        raise DataError(f"{model} has no use for {unused_option}. It takes {', '.join(options)}.")
    if model in MODELS:
        from cli.event_training import train_events
        from keras_models.settings import choose_settings

        task, preset = given.pop("task", None), given.pop("preset", "default")
        settings = choose_settings(preset, **given)
        train_events(model, lake, task, out, preset, settings, seed, resume=resume, overwrite=overwrite)
    elif model in TAGGERS:
        from cli.text_training import train_tagger

        train_tagger(model, lake, out, seed, given, resume=resume, overwrite=overwrite)
    else:
        from cli.text_training import train_words

        train_words(model, lake, out, seed, given, overwrite=overwrite)
