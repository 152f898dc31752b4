"""hetev train"""

from pathlib import Path
from typing import Annotated

import typer

from keras_models.models import MODELS
from tfrecords_spec.errors import DataError

_EVENTS = "Event models"


def command(
    model: Annotated[str, typer.Argument(help=f"For events: {', '.join(MODELS)}.")],
    lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/MODEL-TASK-SEED")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs that will run.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same run.")] = 0,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a finished run.")] = False,
    task: Annotated[str | None, typer.Option(show_default="the lake's first", rich_help_panel=_EVENTS)] = None,
    preset: Annotated[
        str, typer.Option(help="default, or paper for the paper's model exactly.", rich_help_panel=_EVENTS)
    ] = "default",
    max_events: Annotated[
        int | None, typer.Option(min=3, help="The window's length.", show_default="1000", rich_help_panel=_EVENTS)
    ] = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="Drop types seen less often in training.", rich_help_panel=_EVENTS)
    ] = None,
    epoch_samples: Annotated[
        int | None, typer.Option(min=1, help="Thin each epoch to this many windows.", rich_help_panel=_EVENTS)
    ] = None,
    units: Annotated[int | None, typer.Option(min=1, max=2048, help="Hidden size.", rich_help_panel=_EVENTS)] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, rich_help_panel=_EVENTS)] = None,
) -> None:
    """Train a model and write its run folder.

    Example: hetev train helstm --task mortality-48h
    """
    if resume and overwrite:
        raise DataError("Choose one of --resume and --overwrite.")
    if model not in MODELS:
        raise DataError(f"There is no model {model!r}. Choose from: {', '.join(MODELS)}.")
    from cli.event_training import train_events
    from keras_models.settings import choose_settings

    settings = choose_settings(
        preset,
        epochs=epochs,
        max_events=max_events,
        min_count=min_count,
        epoch_samples=epoch_samples,
        units=units,
        learning_rate=learning_rate,
    )
    train_events(model, lake, task, out, preset, settings, seed, resume=resume, overwrite=overwrite)
