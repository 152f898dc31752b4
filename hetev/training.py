"""hetev.train"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from msgspec import structs

from hetev.arguments import as_lake, as_list, concept_rows, flag
from hetev.prediction import Run, as_run
from hetev.text.models import TEXT_OPTIONS
from hetev_core.errors import DataError
from hetev_core.tables import CODE, IDENTIFIER, Reading, is_path
from keras_models.codes import RAW
from keras_models.models import MODELS, OWN_NETWORKS, model_name, setting_names
from keras_models.training import splitting
from keras_models.training.origins import RECALIBRATED, TUNED, Adaptation
from keras_models.training.recipes import adapted_recipe, make_recipe
from keras_models.training.runs import RunBuilder
from tfrecords_spec.lake import Lake

_SETTING_OPTIONS = ("epochs", "max_events", "min_count", "epoch_samples", "units", "learning_rate")
"""Settings that have an option of their own, besides --set."""
_EVENT_OPTIONS = (
    *("lake", "task", "preset", "inputs", "concepts", "drop_code", "allow_code"),
    *("split", "splits", "folds", "init", "tune", "set", "resume"),
)
_MOST_FOLDS = 100
_READING_OPTIONS = ("column", "encoding")


def train(
    model: str | type,
    *,
    lake: Any = None,
    out: str | os.PathLike[str] | None = None,
    task: str | None = None,
    preset: str | None = None,
    seed: int = 0,
    inputs: str | None = None,
    concepts: Any = None,
    split: str | None = None,
    splits: Any = None,
    folds: int | None = None,
    init: str | os.PathLike[str] | None = None,
    tune: str | None = None,
    drop_code: str | Iterable[str] | None = None,
    allow_code: str | Iterable[str] | None = None,
    set: Mapping[str, Any] | str | Iterable[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Any:
    """Trains a model, and writes its run folder. An option that would not act on the model is refused.

    Args:
        model: An event model such as "helstm" or "gbt", your own subclass of `keras_models.Network`, or a text model.
        lake: The lake's path, or what `preprocess` returned. By default it is "lake".
        out: The run folder. By default it is runs/MODEL-TASK-SEED.
        task: What to predict. By default it is your own labels, or else the lake's first task.
        preset: "default", or "paper" for the paper's model exactly.
        seed: The same seed, lake and settings repeat a run.
        inputs: "all" reads known vitals and labs as shared concepts, and other codes raw. "concepts" reads concepts,
            age and sex alone, so that the run applies to any source. "raw" is the default for the paper's preset.
        concepts: A table of code, concept and unit, which adds to the lake's own.
        split: "70/10/20", "date", "date:2023-01-01", "site" or "site:NAME". By default it is the lake's.
        splits: A table of subject_id and split, in place of `split`.
        folds: Cross-validate by patient with so many folds, and then train on everyone.
        init: A run of the same model to adapt to this lake.
        tune: How much of it is adapted: "calibration" or "all". By default all of a network, and else the calibration.
        drop_code: Codes to keep from the model. One that ends in * means all that begin so.
        allow_code: Codes that may all but decide the label, since they truly are known at the prediction time.
        set: The model's settings, as {"units": 32} or "units=32".
        resume: Keep a finished run of the same settings, or finish an interrupted one.
        overwrite: Replace a finished run, or an interrupted one of other settings.
        options: epochs, max_events, min_count, epoch_samples, units and learning_rate, which are short for `set`;
            column and encoding, for reading `splits`; and for text models annotations, notes, vectors, clusters,
            no_word_features, pos, size and networks, which docs/taggers.md describes.

    Returns:
        For an event model a `Run`, whose `predict` scores new records. For a text model, the trained tagger or words.

    Example:
        >>> run = hetev.train("helstm", lake="lake", out="runs/a")
        >>> run.scores("tuning").auroc
    """
    named = {"lake": lake, "task": task, "preset": preset, "split": split, "splits": splits, "resume": resume}
    named |= {"inputs": inputs, "concepts": concepts}
    named |= {"folds": folds, "init": init, "tune": tune, "drop_code": drop_code, "allow_code": allow_code, "set": set}
    given = {name: value for name, value in (named | options).items() if value is not None and value is not False}
    if isinstance(model, str) and model in TEXT_OPTIONS:
        from hetev.text.training import train_text

        return train_text(model, out=Path(out) if out else None, seed=seed, overwrite=overwrite, **given)
    if isinstance(model, str) and model not in MODELS and model not in OWN_NETWORKS:
        raise DataError(f"There is no model {model!r}. Choose from: {', '.join([*MODELS, *TEXT_OPTIONS])}.")
    if resume and overwrite:
        raise DataError("Choose one of --resume and --overwrite.")
    name = model_name(model)
    _refuse_unused(name, given)

    opened = as_lake("lake" if lake is None else lake)
    if init is None:
        adaptation = None
        recipe = make_recipe(
            name, opened, task=task, preset=preset or "default", seed=seed, inputs=inputs, settings=_settings(given)
        )
    else:
        adaptation = _adaptation(name, as_run(init), given)
        recipe = adapted_recipe(adaptation, opened, task=task, seed=seed, settings=_settings(given))
    if split and split.strip().lower().startswith("date") and _hides_dates(opened):
        raise DataError(f"{opened.events.layout} hides its real dates, so a split by date would mean nothing.")
    if concepts is not None and recipe.inputs == RAW:
        raise DataError("--concepts does nothing while every code is read raw. Add --inputs all or --inputs concepts.")
    division = _division(opened.samples(recipe.task), given)
    recipe = structs.replace(
        recipe,
        split=f"at random by patient, into {folds} folds" if folds else division.description,
        folds=folds and int(folds),
        concepts=[*recipe.concepts, *concept_rows(concepts, _reading(given))],
        dropped_codes=recipe.dropped_codes or sorted(as_list(drop_code)),
        allowed_codes=sorted(as_list(allow_code)),
    )
    folder = Path(out or Path("runs") / recipe.name)
    if adaptation and folder.resolve() == adaptation.run.folder.resolve():
        raise DataError(f"The new run would replace {folder}, from which it starts. Choose another --out.")
    builder = RunBuilder(opened, folder.resolve().parent, adaptation)
    builder.train(recipe, folder, division, overwrite=overwrite, resume=resume)
    return Run(folder)


def _refuse_unused(model: str, given: Mapping[str, Any]) -> None:
    known = [*_EVENT_OPTIONS, *(name for name in _SETTING_OPTIONS if name in setting_names(model))]
    for name in given:
        if name in _READING_OPTIONS:
            if "splits" not in given and not (name == "encoding" and "concepts" in given):
                raise DataError(f"{flag(name)} says how to read --splits, which is not given.")
        elif name not in known:
            raise DataError(f"{model} has no use for {flag(name)}. It takes {', '.join(map(flag, known))}.")
    if len(ways := [flag(name) for name in ("split", "splits", "folds") if name in given]) > 1:
        raise DataError(f"Choose one of {' and '.join(ways)}.")
    if "folds" in given and given["folds"] not in range(2, _MOST_FOLDS + 1):
        raise DataError(f"--folds is a whole number from 2 to {_MOST_FOLDS}, and got {given['folds']}.")
    if "tune" in given and "init" not in given:
        raise DataError("--tune says how much of the run of --init is adapted, and that is not given.")


def _adaptation(model: str, run: Run, given: Mapping[str, Any]) -> Adaptation:
    if run.record.model != model:
        raise DataError(f"{run.path} holds a {run.record.model}, so it cannot start a {model}.")
    for name in ("preset", "drop_code", "inputs"):
        if name in given:
            raise DataError(f"{flag(name)} has no use with --init: the new run reads what {run.path} reads.")
    has_network = "epochs" in setting_names(model)
    tune = given.get("tune", "all" if has_network else "calibration")
    if tune not in ("calibration", "all"):
        raise DataError(f"--tune is calibration or all, and got {tune}.")
    return Adaptation(run, TUNED if tune == "all" else RECALIBRATED)


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `set`, and those that have options of their own."""
    pairs = [(name, given[name]) for name in _SETTING_OPTIONS if name in given]
    if isinstance(given.get("set"), Mapping):
        pairs += given["set"].items()
    else:
        for text in as_list(given.get("set")):
            name, equals, value = text.partition("=")
            if not equals:
                raise DataError(f"--set takes NAME=VALUE, as in --set units=32, and got {text}.")
            pairs.append((name.strip().replace("-", "_"), value.strip()))
    settings = {}
    for name, value in pairs:
        if name in settings:
            raise DataError(f"The setting {name} is given twice.")
        settings[name] = value
    return settings


def _reading(given: Mapping[str, Any]) -> Reading:
    return Reading.of(column=given.get("column"), encoding=given.get("encoding"))


def _hides_dates(lake: Lake) -> bool:
    if lake.manifest.format_version == 1:  # which recorded no traits
        return lake.events.layout.startswith(("MIMIC", "PhysioNet"))
    return lake.events.traits.dates != "real"


def _division(samples: pa.Table, given: Mapping[str, Any]) -> splitting.Division:
    if "splits" not in given:
        return splitting.divide(samples, given.get("split"))
    from beam_jobs.tables import read_table

    listed = read_table(given["splits"], {"subject_id": IDENTIFIER, "split": CODE}, _reading(given), "splits")
    name = os.fspath(given["splits"]) if is_path(given["splits"]) else "`splits`"
    return splitting.divide_as_listed(samples, listed, name)
