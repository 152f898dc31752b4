"""Reading a task from its TOML file, be it one of hetev's own or the user's."""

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


def built_in_task(name: str) -> Task:
    files = {file.stem: file for file in sorted(_BUILT_IN.glob("*.toml"))}
    if name not in files:
        raise DataError(f"There is no task {name}. The tasks are {', '.join(files)}.")
    return msgspec.convert(tomllib.loads(files[name].read_text(encoding="utf-8")) | {"name": name}, Task)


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
