"""The event half of `hetev ablate`."""

import shlex
from pathlib import Path

from msgspec import structs

from beam_jobs.files import open_lake
from cli.event_training import held_out_summary
from cli.progress import progress_bars
from keras_models.models import MODELS
from keras_models.run_folder import Recipe
from keras_models.settings import Settings
from keras_models.training.ablations import ABLATIONS, Runs, ablate
from keras_models.training.dataset import choose_task
from keras_models.training.estimate import estimate_seconds
from keras_models.training.runs import Workshop


def run_experiment(
    name: str,
    lake_path: str,
    tasks: list[str],
    preset: str,
    settings: Settings,
    seeds: int,
    folder: Path,
    *,
    overwrite: bool,
) -> None:
    lake, whole_paper = open_lake(lake_path), name not in ABLATIONS
    if not tasks:
        tasks = ["", "potassium"] if whole_paper and "potassium" in lake.events.tasks else [""]  # "" is the first
    tasks = [choose_task(lake, task) for task in tasks]
    if whole_paper:
        minutes = estimate_seconds([lake.events.tasks[task] for task in tasks], settings, seeds) / 60
        duration = f"{minutes / 60:.0f} hours" if minutes > 120 else f"{minutes:.0f} minutes"
        print(f"{' and '.join(tasks)}, {seeds} seeds: about {duration} on this machine, less what is finished.")
        print("--seeds, --epochs and --epoch-samples shorten it. It can be interrupted and repeated.", flush=True)
    with progress_bars() as progress:
        runs = Runs(
            folder, Workshop(lake, folder, progress), lambda run: print(f"{run}: {held_out_summary(run)}", flush=True)
        )
        for task in dict.fromkeys(tasks):
            base = Recipe("helstm", preset, task, 0, settings, lake.events.fingerprint)
            if whole_paper:
                for seed in range(seeds):
                    for model in (model for model in MODELS if model != "ensemble"):
                        runs.obtain(structs.replace(base, model=model, seed=seed), variant=False)
            for ablation in ABLATIONS if whole_paper else [name]:
                out = folder / f"ablate-{ablation}-{task}"
                ablate(ablation, base, seeds, runs, out, overwrite=overwrite)
                print(f"Wrote {out}")
    print("Next: hetev report" + ("" if folder == Path("runs") else f" {shlex.quote(str(folder))}"))
