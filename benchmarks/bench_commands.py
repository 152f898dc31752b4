"""Every command and the Python interface, as a user calls them, on a tiny input, a usual one and ten times that.

Arguments choose some sizes: python -m benchmarks.bench_commands tiny usual
"""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import HETEV, SCRATCH, print_table, time_command
from benchmarks.user_files import write_events, write_notes
from keras_models.models import MODELS

SIZES = {"tiny": (50, 10, 10), "usual": (2000, 1000, 100), "x10": (20_000, 10_000, 1000)}
"""Stays, notes, and annotated notes."""

_WHOLE = ("helstm", "logistic", "gbt")
_SHORT = "--seeds 1 --epochs 1"
COMMANDS = [
    "preprocess events.csv --labels labels.csv",
    "inspect --verify",
    *(f"train {model}" if model in _WHOLE else f"train {model} --epochs 2" for model in MODELS),
    *(f"ablate {name} {_SHORT} --runs {name}" for name in ("gate", "length", "period", "helstm-paper")),
    *(f"predict runs/{model}-labels-0 events.csv --out risks.csv" for model in _WHOLE),
    "explain runs/helstm-labels-0 events.csv --subject 1",
    "export runs/helstm-labels-0",
    "preprocess notes",
    "extract notes --out ami",
    "train word2vec",
    "train brown",
    *(f"train {model} --annotations annotations" for model in ("dictionary", "crf", "bilstm-crf --networks 1")),
    *(f"evaluate runs/{model}-annotations-0 --annotations annotations" for model in ("crf", "bilstm-crf")),
    "extract notes --out tagged --model runs/crf-annotations-0",
    "agreement annotations annotations",
    "ablate features --annotations annotations --folds 2 --only dictionary,crf",
    "ablate learning-curve --annotations annotations --folds 2 --row crf",
    "report --export paper",
]


def python_calls() -> dict[str, float]:
    done = subprocess.run([sys.executable, "-m", "benchmarks.python_calls"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def inputs(size: str) -> Path:
    """Written on first use."""
    folder, (stays, notes, annotated) = SCRATCH / "commands" / size, SIZES[size]
    if not (folder / "annotations").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        write_events(folder, stays)
        write_notes(folder, notes, annotated)
    return folder


def main(sizes: list[str]) -> None:
    seconds, peak = defaultdict(list), {}
    for size in sizes:
        given, work = inputs(size), SCRATCH / "commands" / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        for entry in given.iterdir():
            (work / entry.name).symlink_to(entry)
        with chdir(work):
            for line in COMMANDS:
                taken, peak[f"`{line}`"] = time_command([*HETEV, *line.split()])
                seconds[f"`{line}`"].append(f"{taken:.1f}")
                print(f"{size}: {taken:.1f} s, {line}", file=sys.stderr)
            for call, taken in python_calls().items():
                seconds[call].append(f"{taken:.3f}" if taken < 1 else f"{taken:.1f}")
    rows = [[name, *taken, f"{peak[name]:,.0f}" if name in peak else ""] for name, taken in seconds.items()]
    print_table("Seconds", ["hetev", *sizes, f"Peak MB, {sizes[-1]}"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or list(SIZES))
