"""hetev.ablate"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs

from hetev.arguments import as_lake, as_list
from hetev.prediction import Run
from hetev.text.models import TEXT_ABLATIONS
from hetev_core.errors import DataError
from hetev_core.event_runs import Recipe
from keras_models.models import MODELS
from keras_models.training import ablations
from keras_models.training.estimate import estimate_seconds
from keras_models.training.recipes import changed, make_recipe, settings_of
from keras_models.training.runs import RunBuilder

WHOLE_PAPER = "helstm-paper"
_OPTIONS = (
    "lake",
    "task",
    "preset",
    "seeds",
    "epochs",
    "epoch_samples",
    "drop_code",
    "allow_code",
    "runs",
    "overwrite",
)


@dataclass(frozen=True)
class EventAblations:
    folders: list[Path]  # one for each ablation and task, which `hetev.report` draws
    trained: list[Run]  # the runs that were not there already


def ablate(name: str, **options: Any) -> Any:
    """Repeats an experiment of the papers on your data. Finished runs are reused, so it may be interrupted.

    Args:
        name: For events "gate", "length", "period", or "helstm-paper" for every model and then those three.
            For text "features" or "learning-curve".
        options: Those of `hetev ablate NAME`. For events they are lake, task, preset, epochs, epoch_samples, drop_code
            and allow_code as for `train`; seeds, which is how many (3); runs, the folder of runs; and overwrite.

    Returns:
        For events, the folders written and the runs trained. For text, the scores.

    Example:
        >>> hetev.ablate("gate", preset="paper", seeds=1)
        >>> hetev.report(out="report.html")
    """
    if name in TEXT_ABLATIONS:
        from hetev.text.ablation import ablate_text

        return ablate_text(name, **options)
    return EventExperiment(name, **options).run()


class EventExperiment:
    """An experiment of the HE-LSTM paper, checked and ready to run."""

    def __init__(
        self,
        name: str,
        *,
        lake: Any = "lake",
        task: str | Iterable[str] | None = None,
        preset: str = "default",
        seeds: int = 3,
        epochs: int | None = None,
        epoch_samples: int | None = None,
        drop_code: str | Iterable[str] | None = None,
        allow_code: str | Iterable[str] | None = None,
        runs: str | os.PathLike[str] = "runs",
        overwrite: bool = False,
        **unused: Any,
    ) -> None:
        names = [*ablations.ABLATIONS, WHOLE_PAPER, *TEXT_ABLATIONS]
        if name not in names:
            raise DataError(f"There is no experiment {name!r}. Choose from: {', '.join(names)}.")
        if unused:
            raise DataError(f"{name} has no use for {next(iter(unused))}. It takes {', '.join(_OPTIONS)}.")
        if seeds < 1:
            raise DataError(f"--seeds is at least 1, and got {seeds}.")
        self.name, self.seeds, self.folder, self.overwrite = name, seeds, Path(runs), overwrite
        self.lake = as_lake(lake)
        tasks = as_list(task) or [""]  # the lake's first
        if not task and name == WHOLE_PAPER and "potassium" in self.lake.events.tasks:
            tasks.append("potassium")
        settings = {"epochs": epochs, "epoch_samples": epoch_samples}
        codes = {"dropped_codes": sorted(as_list(drop_code)), "allowed_codes": sorted(as_list(allow_code))}
        recipes = [make_recipe("helstm", self.lake, task=task, preset=preset, settings=settings) for task in tasks]
        self.recipes: dict[str, Recipe] = {recipe.task: structs.replace(recipe, **codes) for recipe in recipes}

    def whole_paper_seconds(self) -> float:
        """About how long all of the paper's experiments take on this machine, with nothing finished."""
        tasks = [self.lake.events.tasks[task] for task in self.recipes]
        return estimate_seconds(tasks, settings_of(next(iter(self.recipes.values()))), self.seeds)

    def run(self) -> EventAblations:
        library, written = ablations.RunLibrary(self.folder, RunBuilder(self.lake, self.folder)), []
        for task, base in self.recipes.items():
            if self.name == WHOLE_PAPER:
                self._train_every_model(base, library)
            for name in ablations.ABLATIONS if self.name == WHOLE_PAPER else [self.name]:
                written.append(self.folder / f"ablate-{name}-{task}")
                ablations.ablate(name, base, self.seeds, library, written[-1], overwrite=self.overwrite)
        return EventAblations(written, [Run(folder) for folder in library.trained])

    def _train_every_model(self, base: Recipe, library: ablations.RunLibrary) -> None:
        for seed in range(self.seeds):
            for model in MODELS:
                if model != "ensemble":
                    library.obtain(structs.replace(changed(base, model), seed=seed), variant=False)
