"""The patient-level bootstrap against scikit-learn and statsmodels on the same kind of resamples, and whole reports."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

from benchmarks.harness import HETEV, best_seconds, print_table, time_command
from hetev_core.bootstrap import RESAMPLES, main_measures
from tests.reporting.run_folders import RISK, invent, invent_hourly, some_insights, write_run, write_table

PEER_RESAMPLES = 2  # scaled up to RESAMPLES, which would take many minutes
SIZES = [(4_800, 4_000), (160_000, 9_000)]  # samples and patients, about those of full MIMIC-III's held-out splits
HOURLY_STAYS = 8_000  # about 250,000 samples, as in a fifth of PhysioNet 2019


def race(table: pa.Table) -> list[str]:
    subjects, labels, risks = (table[name].to_numpy() for name in ("subject_id", "boolean_value", RISK))
    known, patient = np.unique(subjects, return_inverse=True)
    random, x, family = np.random.default_rng(0), logit(risks.astype(float)), sm.families.Binomial()

    def peer() -> None:
        for _ in range(PEER_RESAMPLES):
            weights = np.bincount(random.integers(len(known), size=len(known)), minlength=len(known))[patient]
            for metric in (roc_auc_score, average_precision_score, brier_score_loss):
                metric(labels, risks, sample_weight=weights)
            sm.GLM(labels, sm.add_constant(x), family, freq_weights=weights).fit()
            sm.GLM(labels, np.ones(len(x)), family, offset=x, freq_weights=weights).fit()

    best = best_seconds({"ours": lambda: main_measures(subjects, labels, risks), "peer": peer}, 2)
    return [f"{len(table):,}", f"{best['ours']:.3f}", f"{best['peer'] * RESAMPLES / PEER_RESAMPLES:.1f}"]


def time_report(runs: Path) -> list[str]:
    seconds, megabytes = time_command([*HETEV, "report", runs, "--out", runs / "report.html"])
    return [f"{seconds:.1f}", f"{megabytes:.0f}"]


def main() -> None:
    races, reports = [], []
    for samples, patients in SIZES:
        size = {"samples": samples, "patients": patients, "rate": 0.1}
        races.append(race(invent(**size)))
        with tempfile.TemporaryDirectory() as name:
            for number in range(60):
                model, seed = divmod(number, 3)
                others = {"seed": seed, "insights": some_insights(seed), "tuning": {"samples": samples // 2}}
                write_run(Path(name, str(number)), f"model-{model}", **size, **others)
            reports.append([f"{samples:,}", "1", *time_report(Path(name, "0"))])
            reports.append([f"{samples:,}", "60", *time_report(Path(name))])
    with tempfile.TemporaryDirectory() as name:
        for seed, kind in enumerate(["helstm", "gbt"]):
            run = write_run(Path(name, kind), kind, task="sepsis")
            held_out = invent_hourly(stays=HOURLY_STAYS, septic=0.07, seed=seed)
            write_table(run / "held_out.parquet", held_out)
            write_table(run / "tuning.parquet", invent_hourly(stays=HOURLY_STAYS // 2, septic=0.07, cohort=1))
        reports.append([f"{len(held_out):,}, hourly", "2", *time_report(Path(name))])
    print_table("Five measures over 1,000 resamples, seconds", ["Samples", "hetev", "scikit-learn, statsmodels"], races)
    print_table("hetev report on generated predictions", ["Samples", "Runs", "Seconds", "Peak MB"], reports)


if __name__ == "__main__":
    main()
