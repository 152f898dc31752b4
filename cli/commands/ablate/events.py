"""The experiments of the HE-LSTM paper."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def _experiment(name: str, summary: str) -> Callable[..., None]:
    def command(
        lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
        task: Annotated[list[str] | None, typer.Option(help="May be repeated.", show_default=False)] = None,
        preset: Annotated[str, typer.Option(help="default, or paper for the paper's model exactly.")] = "default",
        seeds: Annotated[int, typer.Option(min=1, help="How many seeds, counted from 0.")] = 3,
        epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs that a run will take.")] = None,
        epoch_samples: Annotated[int | None, typer.Option(min=1, help="Thin each epoch to this many windows.")] = None,
        runs: Annotated[Path, typer.Option(help="Where runs are looked for and written.")] = Path("runs"),
        overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results of other settings.")] = False,
    ) -> None:
        from cli.event_ablations import run_experiment
        from keras_models.settings import choose_settings

        settings = choose_settings(preset, epochs=epochs, epoch_samples=epoch_samples)
        run_experiment(name, lake, task or [], preset, settings, seeds, runs, overwrite=overwrite)

    command.__name__ = name
    command.__doc__ = (
        f"{summary}\n\nFinished runs are reused, so after an interruption just repeat the command."
        f"\n\nExample: hetev ablate {name} --preset paper"
    )
    return command


gate = _experiment("gate", "The phase gate, the event filter and both (the HE-LSTM paper's Table 4).")
length = _experiment("length", "Trained models, fed their last 20 to 1,000 events (Figure 3).")
period = _experiment("period", "Four ranges of initial period, with and without the event filter (Figure 4).")
helstm_paper = _experiment("helstm-paper", "Every event model (Table 3), then gate, length and period.")
