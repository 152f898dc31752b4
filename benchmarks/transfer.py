"""PhysioNet 2019 from one hospital to the other: as trained, recalibrated, tuned, and trained on local stays alone.

    python -m benchmarks.transfer [--model helstm] [--draws 3] [--source A]

Each draw takes 1,000 stays of the other hospital, 800 to train on and 200 to tune by, and scores its other stays.
Utility is given at the threshold from the run's own tuning split, and at that from the first hospital's, since 200
stays hold only about a dozen with sepsis. Finished runs are kept, so it may be interrupted.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import hetev
from benchmarks.harness import SCRATCH, print_table, real_data
from hetev.reporting.events.episodes import Episodes
from hetev.reporting.events.predictions import Predictions
from hetev.reporting.events.thresholds import BEST_UTILITY, choose_thresholds
from hetev_core.event_runs import HELD_OUT, TUNING
from hetev_core.metrics import auroc, average_precision

FOLDER = SCRATCH / "transfer"
LOCAL_TRAIN, LOCAL_TUNING = 800, 200
SET_ASIDE = 4000
"""Stays of hospital B on which the settings for tuning were chosen. They are neither drawn nor scored."""


def lake_of(hospital: str) -> Any:
    lake = FOLDER / f"hospital-{hospital}"
    if not (lake / "manifest.json").exists():
        hetev.preprocess(real_data() / f"physionet-2019/training_set{hospital}.tar.gz", lake=lake)
    return hetev.inspect(lake=lake).lake


def draw_splits(lake: Any, seed: int) -> pa.Table:
    subjects = lake.samples("sepsis")["subject_id"].unique().sort()
    if lake.path.endswith("B"):
        subjects = subjects.filter(np.random.default_rng(12345).permutation(len(subjects)) >= SET_ASIDE)
    rank = np.random.default_rng(seed).permutation(len(subjects))
    split = np.select([rank < LOCAL_TRAIN, rank < LOCAL_TRAIN + LOCAL_TUNING], ["train", "tuning"], "held_out")
    return pa.table({"subject_id": subjects, "split": split})


def measures(run: Path, tested_file: Path) -> list[Any]:
    """AUROC, average precision, utility at the run's threshold and at the foreign run's, and mean risk over rate."""
    tested = Predictions.read(tested_file)
    thresholds = [
        choose_thresholds(Predictions.read(folder / TUNING), with_utility=True)[BEST_UTILITY]
        for folder in (run, run.with_name("foreign"))
    ]
    episodes = Episodes.of(tested)
    assert episodes is not None
    gains = episodes.sepsis_gains()
    assert gains is not None
    labels, risks = tested.labels, tested.probabilities
    utilities = [gains[risks >= threshold].sum() / np.maximum(gains, 0).sum() for threshold in thresholds]
    return [auroc(labels, risks), average_precision(labels, risks), *utilities, risks.mean() / labels.mean()]


def transfer(model: str, source: str, target: str, draws: int) -> list[list[str]]:
    runs, local_lake = FOLDER / f"{model}-{source}-to-{target}", lake_of(target)
    foreign = hetev.train(model, lake=lake_of(source), split="85/15/0", out=runs / "foreign", resume=True)
    everyone, results = hetev.evaluate(foreign, local_lake).predictions, defaultdict(list)
    ways: dict[str, dict[str, Any]] = {
        "Recalibrated": {"init": foreign, "tune": "calibration"},
        "Tuned": {"init": foreign, "tune": "all"},
        "Local alone": {},
    }
    for seed in range(draws):
        splits = draw_splits(local_lake, seed)
        held_out = splits.filter(pc.field("split") == "held_out")["subject_id"]
        pq.write_table(everyone.filter(pc.is_in(everyone["subject_id"], held_out)), runs / "as-trained.parquet")
        results["As trained"].append(measures(foreign.path, runs / "as-trained.parquet"))
        for way, options in ways.items():
            out = runs / f"{way.split()[0].lower()}-{seed}"
            hetev.train(model, lake=local_lake, splits=splits, seed=seed, out=out, resume=True, **options)
            results[way].append(measures(out, out / HELD_OUT))
    return [
        [f"{source} to {target}", way, *map(mean_and_spread, np.transpose(found))] for way, found in results.items()
    ]


def mean_and_spread(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1):.3f}" if len(values) > 1 else f"{values[0]:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="helstm")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--source", choices=["A", "B"], help="By default, each in turn.")
    options = parser.parse_args()
    for source in options.source or "AB":
        rows = transfer(options.model, source, "B" if source == "A" else "A", options.draws)
        header = [
            "Hospitals",
            "Model",
            "AUROC",
            "Average precision",
            "Utility",
            "At source threshold",
            "Mean risk / rate",
        ]
        print_table(f"{options.model}, mean ± standard deviation over {options.draws} draws", header, rows)


if __name__ == "__main__":
    main()
