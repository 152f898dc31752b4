"""Reading a task from its TOML file, be it one of hetev's own or the user's."""

import difflib
import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hetev_core.errors import DataError
from hetev_core.task_checks import checked_task
from hetev_core.tasks import Condition, Outcome, Task, as_list

DEFAULT_TASKS = ("death", "mortality-48h", "potassium")
"""Built wherever the source allows, unless tasks are asked for. Training takes the first."""

_BUILT_IN = Path(__file__).with_name("built_in_tasks")
_ABNORMAL = "abnormal-"
_MOST_BYTES = 1 << 20
_SERUM_POTASSIUM = "50971"
_BLOOD_POTASSIUM = {_SERUM_POTASSIUM, "50822", "52452", "52610", "K"}
_POTASSIUM_RANGE = (3.3, 5.1)

_FROM_THE_FUTURE = "The prediction time is counted back from a moment that nobody knows at the bedside."
_ONLY_MEASURED = (
    "Only times that a result followed have a label, so the risk is that of a patient who will be tested. "
    "Sicker patients are tested more."
)


def built_in_names() -> list[str]:
    return sorted(file.stem for file in _BUILT_IN.glob("*.toml"))


def find_task(given: str | os.PathLike[str]) -> Task:
    """A built-in task by its name, or the task in a file whose name ends in .toml."""
    path = Path(given)
    if path.suffix.lower() != ".toml":
        return built_in_task(os.fspath(given))
    check_task_name(path.stem, "A task's name is its file's, so rename the file.")
    if not path.is_file():
        raise DataError(f"There is no task file {path}.")
    if path.stat().st_size > _MOST_BYTES:
        raise DataError(f"{path} is too large to be a task file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    return _parse(text, path.stem, str(path))


def built_in_task(name: str) -> Task:
    concept = name.removeprefix(_ABNORMAL).replace("-", "_")
    if name.startswith(_ABNORMAL) and re.fullmatch(r"\w+", concept, re.A):
        text = (_BUILT_IN / f"{_ABNORMAL}CONCEPT.toml").read_text(encoding="utf-8")
        text = text.replace('"CONCEPT"', f'"{concept}"').replace("CONCEPT", concept.replace("_", " "))
    elif name in built_in_names():
        text = (_BUILT_IN / f"{name}.toml").read_text(encoding="utf-8")
    else:
        nearest = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, built_in_names(), 1))
        raise DataError(
            f"There is no task {name}.{nearest} The built-in tasks are {', '.join(built_in_names())}. "
            "The name of a task file of your own ends in .toml."
        )
    return _parse(text, name, f"The task {name}")


def potassium_task(items: Sequence[str], limits: Sequence[float] | None) -> Task:
    """The task `potassium`, with the choices of --potassium-item and --potassium-limits."""
    task = built_in_task("potassium")
    outcome = task.outcome
    if items and list(items) != [_SERUM_POTASSIUM]:
        codes = [prefix + item for item in items for prefix in ("LAB//", "LAB//RESULT//", "")]
        outcome = Outcome(code=codes, abnormal=True, usual_range=_POTASSIUM_RANGE)
    if not _BLOOD_POTASSIUM.issuperset(items):
        result = f"abnormal result of {' or '.join(items)}"
        task = replace(task, description=f"An {result}, predicted 24 h before the draw", outcome_name=f"an {result}")
        outcome = replace(outcome, usual_range=None)  # Potassium's range says nothing of another test.
    if limits:
        low, high = limits
        if not -1e38 < low < high < 1e38:
            raise DataError("--potassium-limits takes the lower limit and then the upper, such as 3.3 5.1.")
        outcome = replace(outcome, abnormal=False, usual_range=None, below=low, above=high)
    return replace(task, outcome=outcome)


def check_task_name(name: str, remedy: str) -> None:
    """A task's name becomes part of a run folder's."""
    if not re.fullmatch(r"\w[\w. -]{0,59}", name):
        raise DataError(f"{name!r} cannot name a task: use up to 60 letters, digits, - and _. {remedy}")


def _parse(text: str, name: str, file: str) -> Task:
    try:
        content = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DataError(
            f'{file} is not valid TOML: {error}. Text goes in straight "quotation marks", true and false are in '
            "lower case, and a { table } stays on one line."
        ) from None
    task = checked_task(content, name, file)
    cautions = list(task.cautions)
    if task.retrospective and not cautions:
        cautions.append(_FROM_THE_FUTURE)
    if not task.retrospective and any(condition.is_measured for condition in task.outcome.conditions):
        cautions.append(_ONLY_MEASURED)
    outcome_name = task.outcome_name or " or ".join(map(_in_words, task.outcome.conditions))
    return replace(task, outcome_name=outcome_name, cautions=cautions)


def _in_words(condition: Condition) -> str:
    if condition.death:
        return "death"
    if condition.readmission:
        return "readmission"
    if condition.stay_over_hours is not None:
        return f"a stay of over {condition.stay_over_hours:g} h"
    names = [concept.replace("_", " ") for concept in as_list(condition.concept)]
    what = " or ".join(names or as_list(condition.code or condition.given))
    if condition.abnormal:
        return f"abnormal {what}"
    if condition.baseline_hours:
        return f"a rise in {what}"
    limits = {"below": condition.below, "above": condition.above}
    return f"{what} {' or '.join(f'{word} {limit:g}' for word, limit in limits.items() if limit is not None)}".strip()
