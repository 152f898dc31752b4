"""The patient-level bootstrap against scikit-learn's metrics on the same kind of resamples, and whole reports."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from benchmarks.harness import HETEV, best_seconds, print_table, time_command
from hetev.reporting.bootstrap import Bootstrap
from hetev.reporting.events.predictions import Predictions
from hetev_core.bootstrap import RESAMPLES
from tests.reporting.run_folders import some_insights, write_run

PEER_RESAMPLES = 10  # scaled up to RESAMPLES, which would take minutes
SIZES = [(4_800, 4_000), (160_000, 9_000)]  # samples and patients, about those of full MIMIC-III's held-out splits


def race(run: Predictions) -> list[str]:
    known, patient = np.unique(run.patient, return_inverse=True)
    random = np.random.default_rng(0)

    def peer() -> None:
        for _ in range(PEER_RESAMPLES):
            weights = np.bincount(random.integers(len(known), size=len(known)), minlength=len(known))[patient]
            for metric in (roc_auc_score, average_precision_score, log_loss):
                metric(run.labels, run.probabilities, sample_weight=weights)

    best = best_seconds(
        {"ours": lambda: Bootstrap(run.patient, run.labels).score([run.probabilities]), "peer": peer}, 2
    )
    return [f"{len(patient):,}", f"{best['ours']:.3f}", f"{best['peer'] * RESAMPLES / PEER_RESAMPLES:.1f}"]


def main() -> None:
    races, reports = [], []
    for samples, patients in SIZES:
        with tempfile.TemporaryDirectory() as name:
            runs = Path(name)
            for number in range(60):
                model, seed = divmod(number, 3)
                size = {"samples": samples, "patients": patients, "rate": 0.1, "tuning": {"samples": samples // 2}}
                write_run(runs / str(number), f"model-{model}", seed=seed, insights=some_insights(seed), **size)
            races.append(race(Predictions.read(runs / "0/held_out.parquet")))
            for count, path in [(1, runs / "0"), (60, runs)]:
                seconds, megabytes = time_command([*HETEV, "report", path, "--out", runs / "report.html"])
                reports.append([f"{samples:,}", count, f"{seconds:.1f}", f"{megabytes:.0f}"])
    print_table("Three metrics over 1,000 resamples, seconds", ["Samples", "hetev", "scikit-learn"], races)
    print_table("hetev report on generated predictions", ["Samples", "Runs", "Seconds", "Peak MB"], reports)


if __name__ == "__main__":
    main()
