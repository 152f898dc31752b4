"""The experiments of the HE-LSTM paper. Each is a list of runs, and a finished run is never trained twice."""

import functools
import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import structs

from hetev_core.errors import DataError
from hetev_core.event_runs import HELD_OUT, AblationRecord, ArmResult, Recipe, read_ablation
from hetev_core.folders import publishing, was_interrupted
from hetev_core.runs import RECORD, write_json
from keras_models import run_folder
from keras_models.models import MODELS
from keras_models.prediction import load_run
from keras_models.training.recipes import changed
from keras_models.training.runs import RunBuilder, finished_record
from tfrecords_spec.windows import DEMOGRAPHICS

LENGTHS = (20, 50, 100, 200, 400, 600, 800, 1000)
VARIANTS = "ablation-runs"
"""Runs with a changed setting lie one folder down, where the report's comparison of models doesn't see them."""


@dataclass(frozen=True)
class Arm:
    series: str
    level: str | int
    recipe: Recipe
    last_events: int | None = None  # shows the trained model shorter windows


class RunLibrary:
    """The finished runs below a folder, and the means to make missing ones."""

    def __init__(self, folder: Path, builder: RunBuilder) -> None:
        self.folder, self.builder = folder, builder
        self.trained: list[Path] = []

    def find(self, recipe: Recipe) -> Path | None:
        for file in sorted(self.folder.glob(f"**/[!.]*/{RECORD}")):
            record = finished_record(file.parent)
            if record and record.recipe == recipe and (file.parent / HELD_OUT).exists():
                return file.parent
        return None

    def obtain(self, recipe: Recipe, *, variant: bool) -> Path:
        if found := self.find(recipe):
            return found
        digest = hashlib.sha256(msgspec.json.encode(recipe)).hexdigest()[:8]
        out = self.folder / (VARIANTS if variant else "") / f"{recipe.name}-{digest}"
        plain = self.folder / recipe.name
        if not (variant or plain.exists() or was_interrupted(out) or was_interrupted(plain, other_than=recipe)):
            out = plain
        self.builder.train(recipe, out, insights=not variant)
        self.trained.append(out)
        return out


def gate_arms(base: Recipe, runs: RunLibrary) -> Iterator[Arm]:
    gates = {
        "event gate": base,
        "phase gate": changed(base, "phased-lstm"),
        "event filter": changed(base, phase_gate=False),
    }
    for series, recipe in gates.items():
        yield Arm(series, "first epoch", changed(recipe, epochs=1))
        yield Arm(series, "final", recipe)


def length_arms(base: Recipe, runs: RunLibrary) -> Iterator[Arm]:
    """The HE-LSTM, the LSTM, and every other model that is already trained."""
    for model in MODELS:
        recipe = changed(base, model)
        if model in ("helstm", "lstm") or runs.find(recipe):
            yield from (Arm(model, length, recipe, length) for length in LENGTHS)


def period_arms(base: Recipe, runs: RunLibrary) -> Iterator[Arm]:
    for series, model in ("with filter", "helstm"), ("without filter", "phased-lstm"):
        for low in 1, 2, 3, 4:
            yield Arm(series, f"exp(U({low},{low + 1}))", changed(base, model, log_period_range=(low, low + 1.0)))


ABLATIONS = {"gate": gate_arms, "length": length_arms, "period": period_arms}


def ablate(name: str, base: Recipe, seeds: int, runs: RunLibrary, out: Path, *, overwrite: bool) -> None:
    """`base` is the HE-LSTM's recipe. An ablation may replace an earlier one that it only repeats or extends."""
    cautions = runs.builder.lake.events.tasks[base.task].cautions
    record = AblationRecord(name, base.task, base.preset, base.lake_fingerprint, base.settings, [], cautions)
    arms = [arm for seed in range(seeds) for arm in ABLATIONS[name](structs.replace(base, seed=seed), runs)]
    with publishing(out, RECORD, overwrite=overwrite or _extends(record, seeds, out)) as draft:
        load = functools.lru_cache(maxsize=1)(load_run)
        for arm in arms:
            run = runs.obtain(arm.recipe, variant=arm.recipe.settings != changed(base, arm.recipe.model).settings)
            predictions = draft / f"{len(record.arms):03}.parquet"
            if arm.last_events is None:
                shutil.copyfile(run / HELD_OUT, predictions)
            else:
                samples = runs.builder.data(arm.recipe).held_out
                risks = load(run).risks(samples.shortened(arm.last_events - DEMOGRAPHICS))
                run_folder.write_predictions(predictions, run_folder.prediction_table(samples.table, samples, risks))
            record.arms.append(ArmResult(arm.series, arm.level, arm.recipe.seed, predictions.name))
        write_json(draft / RECORD, record)


def _extends(record: AblationRecord, seeds: int, out: Path) -> bool:
    try:
        earlier = read_ablation(out)
    except (OSError, DataError):
        return False
    return structs.replace(earlier, arms=[]) == record and all(arm.seed < seeds for arm in earlier.arms)
