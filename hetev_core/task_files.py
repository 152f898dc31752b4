"""Reading a task from its TOML file, be it one of hetev's own or the user's."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hetev_core.errors import DataError
from hetev_core.tasks import Outcome, Task

DEFAULT_TASKS = ("death", "mortality-48h", "potassium")
"""Built wherever the source allows, unless tasks are asked for. Training takes the first."""

_BUILT_IN = Path(__file__).with_name("built_in_tasks")
_SERUM_POTASSIUM = "50971"
_BLOOD_POTASSIUM = {_SERUM_POTASSIUM, "50822", "52452", "52610", "K"}


def built_in_names() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN.glob("*.toml"))


def built_in_task(name: str) -> Task:
    if name not in built_in_names():
        raise DataError(f"There is no task {name}. The tasks are {', '.join(built_in_names())}.")
    content = tomllib.loads((_BUILT_IN / f"{name}.toml").read_text(encoding="utf-8"))
    return msgspec.convert(content | {"name": name}, Task)


def find_task(given: str | os.PathLike[str]) -> Task:
    return built_in_task(os.fspath(given))


def potassium_task(items: Sequence[str], limits: Sequence[float] | None) -> Task:
    """The task `potassium`, with the choices of --potassium-item and --potassium-limits."""
    task = built_in_task("potassium")
    outcome = task.outcome
    if items and list(items) != [_SERUM_POTASSIUM]:
        codes = [prefix + item for item in items for prefix in ("LAB//", "LAB//RESULT//", "")]
        outcome = Outcome(code=codes, abnormal=True, usual_range=outcome.usual_range)
    if not _BLOOD_POTASSIUM.issuperset(items):
        result = f"abnormal result of {' or '.join(items)}"
        task = replace(task, description=f"An {result}, predicted 24 h before the draw", outcome_name=f"an {result}")
        outcome = replace(outcome, usual_range=None)  # Potassium's range says nothing of another test.
    if limits:
        low, high = limits
        if not low < high:
            raise DataError("--potassium-limits takes the lower limit and then the upper, such as 3.3 5.1.")
        outcome = replace(outcome, abnormal=False, usual_range=None, below=low, above=high)
    return replace(task, outcome=outcome)


def check_task_name(name: str, remedy: str) -> None:
    """A task's name becomes part of a run folder's."""
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise DataError(f"{name!r} cannot name a task: use up to 60 letters, digits, - and _. {remedy}")
