"""What the benchmarks share: timing, peers' environments and the table of results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(os.environ.get("HETEV_BENCH_DIR", ROOT / ".bench"))
HETEV = [sys.executable, "-m", "cli"]
# A small process of its own, since a child's peak memory starts at its parent's.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def real_data() -> Path:
    if not os.environ.get("HETEV_TEST_DATA"):
        sys.exit("This benchmark needs the open data sets: set HETEV_TEST_DATA (see docs/development.md).")
    return Path(os.environ["HETEV_TEST_DATA"]).resolve()


def peer_python(name: str, *requirements: str, interpreter: str | Path = sys.executable) -> Path:
    """The interpreter of an environment that holds a competing tool, built on first use."""
    folder = SCRATCH / "peers" / name
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([interpreter, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements], check=True)
        ready.touch()
    return python


def best_seconds(contenders: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each contender's best time after a warm-up. They take turns, so that drift in the machine hits all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for run in contenders.values():
        run()
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def time_command(command: Sequence[str | Path]) -> tuple[float, float]:
    """Wall-clock seconds, and the peak resident memory in MB of the command's largest process."""
    timed = subprocess.run([sys.executable, "-c", _STOPWATCH, *command], check=True, stdout=subprocess.PIPE)
    seconds, kilobytes = map(float, timed.stdout.split())
    return seconds, kilobytes / 1024


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
