"""The accuracy figures of docs/accuracy.md, on PhysioNet 2012.

`python -m benchmarks.accuracy additions` cross-validates inside set A. `... final` trains on A and scores B.
Finished runs are kept and reused.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
from rich.progress import Progress

from benchmarks.harness import HETEV, SCRATCH, print_table, real_data
from hetev.reporting.bootstrap import Bootstrap
from hetev.reporting.tables import cell_text
from hetev_core import metrics
from keras_models.calibration import Calibration
from keras_models.models import model_class
from keras_models.run_folder import HELD_OUT, Recipe
from keras_models.settings import choose_settings
from keras_models.training.ablations import Runs
from keras_models.training.dataset import in_batches, prediction_times
from keras_models.training.runs import Workshop
from tfrecords_spec.lake import Lake

MORTALITY, FOLDS, SEEDS = "mortality-48h", 5, 3
ALONE = {"summary_path": False}
VARIANTS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "helstm": ("helstm", "default", {}),
    "gbt": ("gbt", "default", {}),
    "helstm, paper preset": ("helstm", "paper", {}),
    "recurrent path without forecasting": ("helstm", "default", ALONE | {"forecast_weight": 0.0}),
    "recurrent path without type dropout": ("helstm", "default", ALONE | {"type_dropout": 0.0}),
    "recurrent path without magnitudes": ("helstm", "default", ALONE | {"magnitudes": False}),
    "recurrent path without pooling": ("helstm", "default", ALONE | {"pooling": False}),
    "recurrent path with the paper's open ratio": ("helstm", "default", ALONE | {"open_ratio": 0.05}),
    "100-event window": ("helstm", "default", {"max_events": 100}),
    "100-event window, summaries of it alone": ("helstm", "default", {"max_events": 100, "history_events": 0}),
}


def record_ids(outcomes: str) -> np.ndarray:
    return csv.read_csv(real_data() / "physionet-2012" / outcomes)["RecordID"].to_numpy()


def runs_on(name: str, source: Path, subjects: np.ndarray, splits: np.ndarray) -> Runs:
    folder = SCRATCH / "accuracy" / name
    if not (folder / "lake/manifest.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"subject_id": subjects, "split": splits}), folder / "splits.parquet")
        preprocess = ["preprocess", str(source), "--splits", f"{folder}/splits.parquet", "--lake", f"{folder}/lake"]
        subprocess.run([*HETEV, *preprocess], check=True, stdout=subprocess.DEVNULL)
    workshop = Workshop(Lake.open(f"{folder}/lake"), folder, Progress(disable=True))
    return Runs(folder / "runs", workshop, lambda run: print(run, file=sys.stderr))


def recipe_for(runs: Runs, model: str, preset: str, task: str, seed: int, **changes: Any) -> Recipe:
    return Recipe(model, preset, task, seed, choose_settings(preset, **changes), runs.workshop.lake.events.fingerprint)


def held_out(runs: Runs, recipe: Recipe) -> np.ndarray:
    return pq.read_table(runs.obtain(recipe, variant=True) / HELD_OUT)["predicted_boolean_probability"].to_numpy()


def compare(title: str, rows: np.ndarray, risks: dict[str, list[np.ndarray]], references: dict[str, str]) -> None:
    bootstrap = Bootstrap(rows["subject_id"], rows["label"])
    draws = {name: bootstrap.score(seeds)[:2] for name, seeds in risks.items()}
    table = [
        [
            name,
            *(cell_text(measure.estimate()) for measure in draws[name]),
            "{:.3f}".format(max(metrics.calibration_error(rows["label"], seed) or 0 for seed in seeds)),
            references[name],
            *(cell_text(ours.minus(theirs)) for ours, theirs in zip(draws[name], draws[references[name]], strict=True)),
        ]
        for name, seeds in risks.items()
    ]
    print_table(title, ["Model", "AUROC", "AUPRC", "Worst ECE", "Against", "AUROC gain", "AUPRC gain"], table)


def additions() -> None:
    subjects, rows, risks = record_ids("Outcomes-a.txt"), [], defaultdict(list)
    rank = np.random.default_rng(0).permutation(len(subjects))
    for fold in range(FOLDS):
        splits = np.where(rank % FOLDS == fold, "held_out", np.where(rank // FOLDS % 10 == fold, "tuning", "train"))
        runs = runs_on(f"fold-{fold}", real_data() / "physionet-2012/set-a.tar.gz", subjects, splits)
        recipe = recipe_for(runs, "helstm", "default", MORTALITY, fold)
        network: Any = model_class("helstm").restore(runs.obtain(recipe, variant=True))
        samples = runs.workshop.data(recipe).held_out
        rows.append(samples.rows)
        batches = map(network.batch, in_batches(samples, 256))
        paths = [network.paths(network.represent(batch, False), batch, False) for batch in batches]
        for name, members in zip(["recurrent path", "summary path"], zip(*paths, strict=True), strict=True):
            risks[name].append(Calibration().probabilities(np.concatenate(members).mean(1)))
        for name, (model, preset, changes) in VARIANTS.items():
            risks[name].append(held_out(runs, recipe_for(runs, model, preset, MORTALITY, fold, **changes)))
    references = {name: "recurrent path" if name.startswith("recurrent path ") else "helstm" for name in risks}
    pooled = {name: [np.concatenate(folds)] for name, folds in risks.items()}
    compare("Mortality, 5-fold cross-validation in set A", np.concatenate(rows), pooled, references)


def last_potassium(lake: Lake) -> np.ndarray:
    """Each held-out sample's last known value, in the order of stored predictions; mid-range where there is none."""
    found = {}
    for timeline, samples in lake.patients("potassium", ("held_out",)):
        is_potassium = np.array(timeline.strings)[timeline.code] == "K"
        values = np.append(4.2, timeline.value[0, is_potassium])
        found[timeline.subject_id] = values[
            timeline.time[is_potassium].searchsorted(prediction_times(samples), "right")
        ]
    return np.concatenate([found[subject] for subject in sorted(found)])


def final() -> None:
    a, b = record_ids("Outcomes-a.txt"), record_ids("Outcomes-b.txt")
    splits = np.where(np.random.default_rng(0).permutation(len(a)) % 10 == 0, "tuning", "train")
    runs = runs_on("final", real_data() / "physionet-2012", np.append(a, b), np.append(splits, ["held_out"] * len(b)))
    for task, models in (MORTALITY, ["helstm", "ensemble", "gbt", "logistic"]), ("potassium", ["helstm", "gbt"]):
        recipes = {model: [recipe_for(runs, model, "default", task, seed) for seed in range(SEEDS)] for model in models}
        risks = {model: [held_out(runs, recipe) for recipe in seeds] for model, seeds in recipes.items()}
        if task == "potassium":
            distance = np.abs(last_potassium(runs.workshop.lake) - 4.2)  # the normal range is 4.2 ± 0.9
            risks["last value is abnormal"] = [np.where(distance > 0.9 + 1e-6, 0.9, 0.1)]
            risks["last value's distance from 4.2"] = [distance / (1 + distance)]
        rows = runs.workshop.data(recipes["helstm"][0]).held_out.rows
        compare(f"{task}, trained on set A and scored on set B", rows, risks, dict.fromkeys(risks, "helstm"))


if __name__ == "__main__":
    {"additions": additions, "final": final}[sys.argv[1]]()
