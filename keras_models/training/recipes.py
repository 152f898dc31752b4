"""From a user's choices to the recipe of a run."""

from collections.abc import Mapping
from typing import Any

from msgspec import structs

from hetev_core.errors import DataError
from hetev_core.event_runs import Recipe
from keras_models.codes import ALL, CONCEPTS_ONLY, RAW
from keras_models.models import acting_settings, model_name, settings_for, tuning_settings
from keras_models.settings import Settings
from keras_models.training.origins import TUNED, Adaptation
from tfrecords_spec.lake import Lake


def make_recipe(
    model: str | type,
    lake: Lake,
    *,
    task: str | None = None,
    preset: str = "default",
    seed: int = 0,
    inputs: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """The recipe with the lake's own split. `settings` changes the preset, and each of them must act on the model."""
    name, task = model_name(model), choose_task(lake, task)
    if not 0 <= seed < 2**31:
        raise DataError(f"--seed is a whole number from 0 to {2**31 - 1:,}, and got {seed}.")
    inputs = inputs or (RAW if preset == "paper" else ALL)
    if inputs not in (ALL, CONCEPTS_ONLY, RAW):
        raise DataError(f"--inputs is all, concepts or raw, and got {inputs}.")
    return Recipe(
        model=name,
        preset=preset,
        task=task,
        seed=int(seed),
        settings=acting_settings(name, settings_for(name, preset, settings)),
        lake_fingerprint=lake.events.tasks[task].fingerprint,
        inputs=inputs,
        concepts=[] if inputs == RAW else lake_concepts(lake),
    )


def lake_concepts(lake: Lake) -> list[dict[str, str | None]]:
    """The rows of the --concepts file with which a lake was built."""
    return list(lake.events.settings.get("concepts") or ())


def adapted_recipe(
    adaptation: Adaptation, lake: Lake, *, task: str | None, seed: int, settings: Mapping[str, Any]
) -> Recipe:
    """The recipe of a run that starts from another. By default it has that run's task."""
    old = adaptation.run.record
    if adaptation.how == TUNED:
        acting = acting_settings(old.model, tuning_settings(old.model, old.settings, settings, old.preset))
    elif settings:
        raise DataError(f"The setting {next(iter(settings))} does nothing when only the calibration is fitted.")
    else:
        acting = old.settings
    recipe = make_recipe(
        old.model, lake, task=same_task(lake, task, old.task), preset=old.preset, seed=seed, inputs=old.inputs
    )
    concepts = [*old.concepts, *recipe.concepts]
    return structs.replace(
        recipe, settings=acting, concepts=concepts, dropped_codes=old.dropped_codes, init=adaptation.origin()
    )


def same_task(lake: Lake, task: str | None, runs_task: str) -> str:
    """The task that the user chose, or else the lake's task of the same name as a run's."""
    if not task and runs_task not in lake.events.tasks:
        raise DataError(
            f"The run predicts {runs_task}, and the lake at {lake.path} has: {', '.join(lake.events.tasks) or 'none'}."
            " Name one of those with --task, or add the task with `hetev label`."
        )
    return choose_task(lake, task or runs_task)


def choose_task(lake: Lake, task: str | None) -> str:
    """By default the lake's first, which is the user's own labels if it has any."""
    tasks = lake.events.tasks
    task = task or next(iter(tasks), "")
    if task not in tasks:
        raise DataError(f"The lake at {lake.path} has no task {task!r}. It has: {', '.join(tasks) or 'none'}.")
    return task


def settings_of(recipe: Recipe) -> Settings:
    return settings_for(recipe.model, recipe.preset, recipe.settings)


def changed(recipe: Recipe, model: str | None = None, **settings: Any) -> Recipe:
    """The same recipe for another model, or with other settings. It keeps only the settings that then act."""
    model = model or recipe.model
    acting = acting_settings(model, structs.replace(settings_of(recipe), **settings))
    return structs.replace(recipe, model=model, settings=acting)
