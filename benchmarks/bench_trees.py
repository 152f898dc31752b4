"""From an event table to boosted trees and their predictions: hetev against the script that an analyst would write."""

import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

from benchmarks.bench_commands import SIZES, inputs
from benchmarks.harness import HETEV, ROOT, SCRATCH, print_table, time_command

PEER = [sys.executable, str(ROOT / "benchmarks" / "trees_peer.py")]


def main() -> None:
    rows = []
    for size, (stays, *_) in SIZES.items():
        events, labels = (inputs(size) / name for name in ("events.csv", "labels.csv"))
        with TemporaryDirectory(dir=SCRATCH) as folder, chdir(folder):
            seconds = [
                time_command([*HETEV, "preprocess", events, "--labels", labels])[0]
                + time_command([*HETEV, "train", "gbt", "--out", "run"])[0],
                time_command([*PEER, "train", events, labels])[0],
                time_command([*HETEV, "predict", "run", events, "--at", labels, "--out", "risks.csv"])[0],
                time_command([*PEER, "predict", events, labels])[0],
            ]
        rows.append([f"{stays:,}", *(f"{taken:.1f}" for taken in seconds)])
    print_table("Seconds", ["Stays", "Train, hetev", "Train, script", "Predict, hetev", "Predict, script"], rows)


if __name__ == "__main__":
    main()
