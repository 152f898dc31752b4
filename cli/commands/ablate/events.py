"""The experiments of the HE-LSTM paper."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.commands.train import AllowCode, DropCode
from cli.event_training import describe_scores
from cli.progress import shown_progress
from cli.terminal import say


def _experiment(name: str, summary: str) -> Callable[..., None]:
    def command(
        lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
        task: Annotated[list[str] | None, typer.Option(help="May be repeated.", show_default=False)] = None,
        preset: Annotated[str, typer.Option(help="default, or paper for the paper's model exactly.")] = "default",
        seeds: Annotated[int, typer.Option(min=1, help="How many seeds, counted from 0.")] = 3,
        epochs: Annotated[int | None, typer.Option(min=1, help="The most epochs that a run will take.")] = None,
        epoch_samples: Annotated[int | None, typer.Option(min=1, help="Thin each epoch to this many windows.")] = None,
        drop_code: DropCode = None,
        allow_code: AllowCode = None,
        runs: Annotated[Path, typer.Option(help="Where runs are looked for and written.")] = Path("runs"),
        overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results of other settings.")] = False,
    ) -> None:
        options = {key: value for key, value in locals().items() if key != "name"}
        _run(name, **options)

    command.__name__ = name
    command.__doc__ = (
        f"{summary}\n\nFinished runs are reused, so after an interruption just repeat the command."
        f"\n\nExample: hetev ablate {name} --preset paper"
    )
    return command


def _run(name: str, **options: Any) -> None:
    from hetev.ablation import WHOLE_PAPER, EventExperiment

    experiment = EventExperiment(name, **options)
    if name == WHOLE_PAPER:
        minutes = experiment.whole_paper_seconds() / 60
        duration = f"{minutes / 60:.0f} hours" if minutes > 120 else f"{minutes:.0f} minutes"
        tasks = " and ".join(experiment.recipes)
        say(f"{tasks}, {experiment.seeds} seeds: about {duration} on this machine, less what is finished.")
        say("--seeds, --epochs and --epoch-samples shorten it. It can be interrupted and repeated.")
    with shown_progress():
        result = experiment.run()
    for run in result.trained:
        say(f"{run.path}: {describe_scores('Held out', run.scores('held_out'))}")
    for folder in result.folders:
        say(f"Wrote {folder}")
    where = "" if experiment.folder == Path("runs") else f" {shlex.quote(str(experiment.folder))}"
    say(f"Next: hetev report{where}")


gate = _experiment("gate", "The phase gate, the event filter and both (the HE-LSTM paper's Table 4).")
length = _experiment("length", "Trained models, fed their last 20 to 1,000 events (Figure 3).")
period = _experiment("period", "Four ranges of initial period, with and without the event filter (Figure 4).")
helstm_paper = _experiment("helstm-paper", "Every event model (Table 3), then gate, length and period.")
