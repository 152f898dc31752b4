"""The accuracy figures of docs/accuracy.md: each model with its default settings, on stays that chose none of them.

    python -m benchmarks.accuracy sepsis|mortality-48h|potassium

Finished runs are kept and reused, so it may be interrupted. `--only MODEL SEED` trains one run and prints nothing.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
from scipy.special import expit

import hetev
from benchmarks.harness import SCRATCH, print_table, real_data
from hetev.reporting.bootstrap import Bootstrap, Draws
from hetev.reporting.events.episodes import Episodes
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.tables import cell_text
from hetev_core import metrics
from hetev_core.event_runs import HELD_OUT, TUNING
from keras_models.ensemble import WEIGHTS
from keras_models.training.runs import RunBuilder

FOLDER = SCRATCH / "accuracy"
SEEDS = 3
Risks = dict[str, np.ndarray]  # by file of predictions


def lake_2012() -> Any:
    """Set B is held out, and a tenth of set A is the tuning split."""
    source = real_data() / "physionet-2012"
    a, b = (csv.read_csv(source / f"Outcomes-{name}.txt")["RecordID"].to_numpy() for name in "ab")
    splits = np.where(np.random.default_rng(0).permutation(len(a)) % 10 == 0, "tuning", "train")
    table = pa.table({"subject_id": np.append(a, b), "split": np.append(splits, ["held_out"] * len(b))})
    return hetev.preprocess(source, lake=FOLDER / "lake-2012", splits=table)


def lake_2019() -> Any:
    """Stays whose number ends in 0 or 5 are held out, and those that end in 1 are the tuning split."""
    numbers = np.r_[1:21_000, 100_001:120_001]
    splits = np.select([numbers % 5 == 0, numbers % 10 == 1], ["held_out", "tuning"], "train")
    table = pa.table({"subject_id": [f"p{number:06}" for number in numbers], "split": splits})
    return hetev.preprocess(real_data() / "physionet-2019", lake=FOLDER / "lake-2019", splits=table)


def lake_for(task: str) -> Any:
    name, make = ("lake-2019", lake_2019) if task == "sepsis" else ("lake-2012", lake_2012)
    return hetev.inspect(lake=FOLDER / name).lake if (FOLDER / name / "manifest.json").exists() else make()


def train(model: str, task: str, seed: int) -> Any:
    out = FOLDER / f"{model}-{task}-{seed}"
    return hetev.train(model, lake=lake_for(task), task=task, seed=seed, out=out, resume=True)


def stored(run: Any) -> Risks:
    return {file: Predictions.read(run.path / file).probabilities for file in (TUNING, HELD_OUT)}


def averaged(members: list[Risks]) -> Risks:
    """As `ensemble` weighs three networks and the trees, so that they need not be trained twice."""
    return {
        file: expit(np.average([metrics.log_odds(member[file]) for member in members], 0, WEIGHTS))
        for file in (TUNING, HELD_OUT)
    }


def each_path(networks: list[Any], task: str) -> dict[str, list[Risks]]:
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        data = RunBuilder(lake_for(task), Path(scratch)).data(networks[0].record.recipe)
        splits = {TUNING: data.tuning, HELD_OUT: data.held_out}
        seeds = [{file: expit(run.model.path_log_odds(splits[file])) for file in splits} for run in networks]
    return {
        name: [{file: seed[file][:, column] for file in seed} for seed in seeds]
        for column, name in enumerate(["its recurrent path", "its summary path"])
    }


def utility_gains(run: Any) -> Risks:
    gains = {}
    for file in TUNING, HELD_OUT:
        episodes: Any = Episodes.of(Predictions.read(run.path / file))
        gains[file] = episodes.sepsis_gains()
    return gains


def utility(seeds: list[Risks], gains: Risks, bootstrap: Bootstrap) -> Draws:
    """The challenge's score, at the threshold that is best on the tuning split."""
    draws = []
    for risks in seeds:
        order = np.argsort(-risks[TUNING])
        threshold = risks[TUNING][order[gains[TUNING][order].cumsum().argmax()]]
        alerts = risks[HELD_OUT] >= threshold
        (earned,), (best,) = bootstrap.means(gains[HELD_OUT] * alerts), bootstrap.means(gains[HELD_OUT].clip(0))
        draws.append(earned / best)
    return Draws(np.array(draws))


def compare(task: str) -> None:
    networks = [train("helstm", task, seed) for seed in range(SEEDS)]
    risks = {"helstm": [stored(run) for run in networks]} | each_path(networks, task)
    risks["gbt"] = [stored(train("gbt", task, seed)) for seed in range(SEEDS)]
    risks["ensemble"] = [averaged([*risks["helstm"], trees]) for trees in risks["gbt"]]
    risks["logistic"] = [stored(train("logistic", task, 0))]

    table = networks[0].predictions("held_out")
    labels = table["boolean_value"].to_numpy()
    bootstrap = Bootstrap(table["subject_id"].to_numpy(), labels)
    measures = {name: bootstrap.score([seed[HELD_OUT] for seed in seeds])[:2] for name, seeds in risks.items()}
    header = ["AUROC", "AUPRC"]
    if task == "sepsis":
        header.append("Utility")
        gains = utility_gains(networks[0])
        for name, seeds in risks.items():
            measures[name].append(utility(seeds, gains, bootstrap))

    levels, differences = [], []
    for name, draws in measures.items():
        worst_error = max(metrics.calibration_error(labels, seed[HELD_OUT]) or 0 for seed in risks[name])
        levels.append([name, *(cell_text(each.estimate()) for each in draws), f"{worst_error:.3f}"])
        pairs = zip(measures["helstm"], draws, strict=True)
        differences.append([name, *(cell_text(ours.minus(theirs)) for ours, theirs in pairs)])
    print_table(f"{task}: {len(labels):,} held-out samples, {labels.sum():,} positive", ["", *header, "ECE"], levels)
    print_table("helstm minus", ["", *header], differences[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=["sepsis", "mortality-48h", "potassium"])
    parser.add_argument("--only", nargs=2, metavar=("MODEL", "SEED"))
    options = parser.parse_args()
    if options.only:
        train(options.only[0], options.task, int(options.only[1]))
    else:
        compare(options.task)
