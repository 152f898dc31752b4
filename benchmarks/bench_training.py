"""Whole training commands and prediction on PhysioNet 2012, and what an epoch keeps of the layer's own rate."""

import functools
import json
import statistics
import time
from pathlib import Path

import pyarrow as pa

from benchmarks.bench_layer import FAST, keras_rates
from benchmarks.harness import HETEV, SCRATCH, best_seconds, print_table, real_data, time_command
from keras_models import load_run
from keras_models.models import MODELS
from tfrecords_spec.lake import Lake

FOLDER = SCRATCH / "training"
EPOCHS = 4


def train(model: str, preset: str) -> tuple[Path, float, float]:
    out = FOLDER / f"{model}-{preset}"
    options = [
        "--lake",
        f"{FOLDER}/lake",
        "--out",
        str(out),
        "--preset",
        preset,
        "--epochs",
        str(EPOCHS),
        "--overwrite",
    ]
    return out, *time_command([*HETEV, "train", model, *options])


def epoch_rate(run: Path) -> tuple[float, float]:
    """Real events a second after the first epoch, and how much longer that one took."""
    first, *later = json.loads((run / "run.json").read_text())["history"] or [None]
    if not later:
        return 0, 0
    rate = statistics.median(epoch["events"] / epoch["seconds"] for epoch in later)
    return rate, first["seconds"] - first["events"] / rate


def one_patient() -> pa.Table:
    """The events of the held-out stay that has most."""
    stays = Lake.open(f"{FOLDER}/lake").patients("mortality-48h", ("held_out",))
    timeline = max((timeline for timeline, _ in stays), key=lambda timeline: len(timeline.time))
    columns = {
        "subject_id": [timeline.subject_id] * len(timeline.time),
        "time": timeline.time.astype("datetime64[us]"),
        "code": [timeline.strings[code] for code in timeline.code],
        "numeric_value": timeline.value[0],
    }
    return pa.table(columns)


def main() -> None:
    source = real_data() / "physionet-2012"
    time_command([*HETEV, "preprocess", source / "set-a.tar.gz", "--lake", FOLDER / "lake"])
    rows = []
    for model, preset in [*((model, "paper") for model in MODELS if model != "ensemble"), ("helstm", "default")]:
        run, seconds, megabytes = train(model, preset)
        rate, compiling = epoch_rate(run)
        per_epoch = [f"{rate / 1e3:,.0f}", f"{compiling:.1f}"] if rate else ["", ""]
        rows.append([model, preset, f"{seconds:.1f}", f"{megabytes:,.0f}", *per_epoch])
    header = ["Model", "Preset", "Command, s", "Peak MB", "Epoch, k events/s", "First epoch's extra, s"]
    print_table(f"hetev train, {EPOCHS} epochs of set A's mortality task", header, rows)

    layer_rate = keras_rates(128, 1000, 64, only=FAST)[FAST][0]
    kept = epoch_rate(FOLDER / "helstm-paper")[0] / layer_rate
    print(f"\nThe layer alone trains at {layer_rate / 1e3:,.0f} k events/s. The paper preset's epoch keeps {kept:.0%}.")

    rows, events = [], one_patient()
    for name in "helstm-default", "gbt-paper":
        predict: list[str | Path] = [
            "predict",
            FOLDER / name,
            source / "set-a.tar.gz",
            "--out",
            FOLDER / "risks.parquet",
        ]
        seconds, megabytes = time_command([*HETEV, *predict])
        start = time.perf_counter()
        score = functools.partial(load_run(FOLDER / name).predict, events)
        score()
        cold, warm = time.perf_counter() - start, best_seconds({name: score}, rounds=20)[name]
        rows.append([name, f"{seconds:.1f}", f"{megabytes:,.0f}", f"{cold:.1f}", f"{warm * 1e3:.1f}"])
    header = ["Run", "hetev predict, s", "Peak MB", "Python: load and first call, s", "Python: warm, ms"]
    print_table(f"Prediction: 4,000 stays by command, one stay of {len(events):,} events from Python", header, rows)


if __name__ == "__main__":
    main()
