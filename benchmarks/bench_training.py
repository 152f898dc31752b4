"""Each network's epochs on PhysioNet 2012, and what an epoch keeps of the layer's own rate."""

import json
import statistics
from pathlib import Path

from benchmarks.bench_layer import FAST, keras_rates
from benchmarks.harness import HETEV, SCRATCH, print_table, real_data, time_command
from keras_models.models import MODELS

FOLDER = SCRATCH / "training"
EPOCHS = 4


def train(model: str, preset: str) -> Path:
    options = f"--preset {preset} --epochs {EPOCHS} --overwrite".split()
    time_command([*HETEV, "train", model, "--lake", FOLDER / "lake", "--out", FOLDER / f"{model}-{preset}", *options])
    return FOLDER / f"{model}-{preset}"


def epoch_rate(run: Path) -> tuple[float, float]:
    """Real events a second after the first epoch, and how much longer that one took."""
    first, *later = json.loads((run / "run.json").read_text())["history"]
    rate = statistics.median(epoch["events"] / epoch["seconds"] for epoch in later)
    return rate, first["seconds"] - first["events"] / rate


def main() -> None:
    source = real_data() / "physionet-2012"
    time_command([*HETEV, "preprocess", source / "set-a.tar.gz", "--lake", FOLDER / "lake"])
    rows = []
    networks = [model for model, built_in in MODELS.items() if built_in.home.startswith("networks.")]
    for model, preset in [("helstm", "default"), *((model, "paper") for model in networks)]:
        rate, compiling = epoch_rate(train(model, preset))
        rows.append([model, preset, f"{rate / 1e3:,.0f}", f"{compiling:.1f}"])
    header = ["Model", "Preset", "Epoch, k events/s", "First epoch's extra, s"]
    print_table(f"hetev train, {EPOCHS} epochs of set A's mortality task", header, rows)

    layer_rate = keras_rates(128, 1000, 64, only=FAST)[FAST][0]
    kept = epoch_rate(FOLDER / "helstm-paper")[0] / layer_rate
    print(f"\nThe layer alone trains at {layer_rate / 1e3:,.0f} k events/s. The paper preset's epoch keeps {kept:.0%}.")


if __name__ == "__main__":
    main()
