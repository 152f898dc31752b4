"""The experiments of the HE-LSTM paper. Each is a list of runs, and a finished run is never trained twice."""

import functools
import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from hetev_core.errors import DataError
from hetev_core.folders import publishing
from hetev_core.runs import FORMAT_VERSION, RECORD, read_json, write_json
from keras_models import run_folder
from keras_models.models import MODELS
from keras_models.prediction import load_run
from keras_models.run_folder import Recipe
from keras_models.training.runs import Workshop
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


class _Result(Struct):
    series: str
    level: str | int
    seed: int
    predictions: str


class AblationRecord(Struct):
    ablation: str
    task: str
    preset: str
    lake_fingerprint: str
    settings: dict
    arms: list[_Result]
    format_version: int = FORMAT_VERSION
    kind: str = "event-ablation"


class Runs:
    """The finished runs below a folder, and the means to make missing ones."""

    def __init__(self, folder: Path, workshop: Workshop, announce: Callable[[Path], None]) -> None:
        self.folder, self.workshop, self.announce = folder, workshop, announce

    def find(self, recipe: Recipe) -> Path | None:
        for record in sorted(self.folder.glob(f"**/[!.]*/{RECORD}")):
            try:
                found = read_json(record, Recipe)
            except DataError:  # a run of another kind
                continue
            if found == recipe and (record.parent / run_folder.HELD_OUT).exists():
                return record.parent
        return None

    def obtain(self, recipe: Recipe, *, variant: bool) -> Path:
        if found := self.find(recipe):
            return found
        out = self.folder / recipe.name
        if variant or out.exists():
            digest = hashlib.sha256(msgspec.json.encode(recipe)).hexdigest()[:8]
            out = self.folder / (VARIANTS if variant else "") / f"{recipe.name}-{digest}"
        self.workshop.train(recipe, out, insights=recipe.model == "helstm" and not variant)
        self.announce(out)
        return out


def gate_arms(base: Recipe, runs: Runs) -> Iterator[Arm]:
    gates = {
        "event gate": base,
        "phase gate": structs.replace(base, model="phased-lstm"),
        "event filter": base.changed(phase_gate=False),
    }
    for series, recipe in gates.items():
        yield Arm(series, "first epoch", recipe.changed(epochs=1))
        yield Arm(series, "final", recipe)


def length_arms(base: Recipe, runs: Runs) -> Iterator[Arm]:
    """The HE-LSTM, the LSTM, and every other model that is already trained."""
    for model in MODELS:
        recipe = structs.replace(base, model=model)
        if model in ("helstm", "lstm") or runs.find(recipe):
            yield from (Arm(model, length, recipe, length) for length in LENGTHS)


def period_arms(base: Recipe, runs: Runs) -> Iterator[Arm]:
    for series, model in ("with filter", "helstm"), ("without filter", "phased-lstm"):
        for low in 1, 2, 3, 4:
            recipe = structs.replace(base, model=model).changed(log_period_range=(float(low), low + 1.0))
            yield Arm(series, f"exp(U({low},{low + 1}))", recipe)


ABLATIONS = {"gate": gate_arms, "length": length_arms, "period": period_arms}


def ablate(name: str, base: Recipe, seeds: int, runs: Runs, out: Path, *, overwrite: bool) -> None:
    """`base` is the HE-LSTM's recipe. An ablation may replace an earlier one that it only repeats or extends."""
    settings = msgspec.json.decode(msgspec.json.encode(base.settings))
    record = AblationRecord(name, base.task, base.preset, base.lake_fingerprint, settings, [])
    arms = [arm for seed in range(seeds) for arm in ABLATIONS[name](structs.replace(base, seed=seed), runs)]
    with publishing(out, RECORD, overwrite=overwrite or _extends(record, seeds, out)) as draft:
        load = functools.lru_cache(maxsize=1)(load_run)
        for arm in arms:
            run = runs.obtain(arm.recipe, variant=arm.recipe.settings != base.settings)
            predictions = draft / f"{len(record.arms):03}.parquet"
            if arm.last_events is None:
                shutil.copyfile(run / run_folder.HELD_OUT, predictions)
            else:
                samples = runs.workshop.data(arm.recipe).held_out
                risks = load(run).risks(samples.shortened(arm.last_events - DEMOGRAPHICS))
                run_folder.write_predictions(predictions, samples, risks)
            record.arms.append(_Result(arm.series, arm.level, arm.recipe.seed, predictions.name))
        write_json(draft / RECORD, record)


def _extends(record: AblationRecord, seeds: int, out: Path) -> bool:
    try:
        earlier = read_json(out / RECORD, AblationRecord)
    except (OSError, DataError):
        return False
    return structs.replace(earlier, arms=[]) == record and all(arm.seed < seeds for arm in earlier.arms)
