"""From a task file's content to a Task. Every mistake is named by its key, with the way to mend it."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from hetev_core.errors import DataError
from hetev_core.tasks import Cohort, Condition, Outcome, Predict, Task

_PARTS: dict[str, type[msgspec.Struct]] = {"cohort": Cohort, "predict": Predict, "outcome": Outcome}
_EXAMPLES = {
    "cohort": 'cohort = { unit = "icu_stay" }',
    "predict": "predict = { after_hours = 24 }",
    "outcome": "outcome = { death = true }",
}
_WANTED = {
    "unit": '"icu_stay", "admission" or "result"',
    "at": '"discharge"',
    "ended": 'a list of "died", "home" and "elsewhere"',
    "usual_range": "two numbers, as in [3.3, 5.1]",
    "any": "a list of conditions, as in [{ death = true }, { readmission = true }]",
    "cautions": "a list of sentences in quotation marks",
    "clock_hour": "a whole number from 0 to 23",
    **dict.fromkeys(["description", "outcome_name", "given"], "text in quotation marks"),
    **dict.fromkeys(["concept", "code", "except_code"], "a name in quotation marks, or a list of them"),
    **dict.fromkeys(["needs_event", "abnormal", "death", "readmission", "new_onset"], "true or false"),
    **{part: f"a table, as in {example}" for part, example in _EXAMPLES.items()},
}
_MOST_HOURS = 1_000_000
_SHORTEST_STEP_HOURS = 0.05

Mistakes = Iterator[str]


def checked_task(content: dict[str, Any], name: str, file: str) -> Task:
    """`content` is the parsed TOML of `file`."""
    for mistake in _key_mistakes(content):
        raise DataError(f"{file}: {mistake}")
    try:
        task = msgspec.convert({"description": name} | content | {"name": name}, Task)
    except msgspec.ValidationError as error:
        path = str(error).rpartition("`$.")[2].rstrip("`")
        wanted = _WANTED.get(re.sub(r"\[\d+\]", "", path).rpartition(".")[2], "a number, without quotation marks")
        raise DataError(f"{file}: {path} must be {wanted}.") from None
    for mistakes in _number_mistakes(content, ""), _timing_mistakes(task), _outcome_mistakes(task):
        for mistake in mistakes:
            raise DataError(f"{file}: {mistake}")
    return task


def _key_mistakes(content: dict[str, Any]) -> Mistakes:
    yield from _unknown_keys(content, [key for key in Task.__struct_fields__ if key != "name"], "")
    for part, struct in _PARTS.items():
        if part not in content:
            yield f"{part} is missing. Add a line such as {_EXAMPLES[part]}."
        if isinstance(content[part], dict):
            yield from _unknown_keys(content[part], list(struct.__struct_fields__), f"{part}.")
    if isinstance(content["cohort"], dict) and "unit" not in content["cohort"]:
        yield f"cohort.unit is missing. It is {_WANTED['unit']}."
    conditions = content["outcome"].get("any") if isinstance(content["outcome"], dict) else None
    for position, condition in enumerate(conditions if isinstance(conditions, list) else []):
        if isinstance(condition, dict):
            yield from _unknown_keys(condition, list(Condition.__struct_fields__), f"outcome.any[{position}].")


def _unknown_keys(table: dict[str, Any], known: list[str], prefix: str) -> Mistakes:
    for key in table:
        if key in known:
            continue
        homes = [part for part, struct in _PARTS.items() if key in struct.__struct_fields__]
        if homes:
            advice = f"Move it to {homes[0]}."
        elif key in Task.__struct_fields__:
            advice = "The task's name is its file's." if key == "name" else "Move it to the top of the file."
        elif nearest := difflib.get_close_matches(key.lower(), known, n=1):
            advice = f"Did you mean {nearest[0]}?"
        else:
            advice = f"The keys there are {', '.join(known)}."
        yield f"there is no key {prefix}{key}. {advice}"


def _number_mistakes(content: Any, path: str) -> Mistakes:
    if isinstance(content, dict):
        for key, inner in content.items():
            yield from _number_mistakes(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(content, list):
        for position, inner in enumerate(content):
            yield from _number_mistakes(inner, f"{path}[{position}]")
    elif path.endswith("_hours") and not 0 <= content <= _MOST_HOURS:
        yield f"{path} is {content}. It must be from 0 to {_MOST_HOURS:,}."
    elif path.endswith("min_age") and not 0 <= content <= 150:
        yield f"{path} is {content}. It must be from 0 to 150."
    elif isinstance(content, float) and not abs(content) < 1e38:
        yield f"{path} is {content}. It must be a finite number."


def _timing_mistakes(task: Task) -> Mistakes:
    predict = task.predict
    ways = [key for key in ("after_hours", "at", "before_hours") if getattr(predict, key) is not None]
    if not ways:
        yield 'predict needs after_hours, which may be 0, or at = "discharge".'
    if len(ways) > 1:
        yield f"predict has both {ways[0]} and {ways[1]}. Keep one."
    for key, needed in ("every_hours", "after_hours"), ("until_hours", "every_hours"), ("clock_hour", "before_hours"):
        if getattr(predict, key) is not None and getattr(predict, needed) is None:
            yield f"predict.{key} goes with {needed}. Add that, or remove {key}."
    if predict.every_hours is not None and predict.every_hours < _SHORTEST_STEP_HOURS:
        yield f"predict.every_hours must be {_SHORTEST_STEP_HOURS} or more. To predict once, leave it out."
    if predict.until_hours is not None and predict.until_hours < (predict.after_hours or 0):
        yield "predict.until_hours must not be less than after_hours."
    if predict.clock_hour not in (None, *range(24)):
        yield f"predict.clock_hour must be {_WANTED['clock_hour']}."
    if predict.before_hours == 0:
        yield "predict.before_hours must be over 0, or the outcome would be among the inputs."
    if task.cohort.unit == "result":
        outcome = task.outcome
        if predict.before_hours is None:
            yield 'cohort.unit = "result" needs predict.before_hours, the time from the prediction to the draw.'
        if not outcome.is_measured or outcome.within_hours or outcome.gap_hours or outcome.new_onset:
            yield 'with cohort.unit = "result", outcome has one test with its limit, and no span or new_onset.'
        if task.cohort.ended:
            yield 'cohort.ended is for stays. Remove it, or change cohort.unit = "result".'


def _outcome_mistakes(task: Task) -> Mistakes:
    outcome = task.outcome
    beside = [key for key in Condition.__struct_fields__ if _is_set(outcome, key)]
    if outcome.any and beside:
        yield f"outcome has both any and {beside[0]}. Move {beside[0]} into a condition of any."
    for position, condition in enumerate(outcome.conditions):
        yield from _condition_mistakes(condition, f"outcome.any[{position}]" if outcome.any else "outcome")
    if outcome.within_hours is not None and outcome.within_hours <= outcome.gap_hours:
        yield "outcome.within_hours must be over 0 and over gap_hours. Both count from the prediction time."
    after_the_stay = task.predict.at and task.cohort.unit == "admission"
    if outcome.within_hours is None and (after_the_stay or any(each.readmission for each in outcome.conditions)):
        yield "outcome needs within_hours, such as 720 for 30 days, since it comes after the stay."
    for condition in outcome.conditions:
        if condition.stay_over_hours is None:
            continue
        if task.predict.after_hours is None or task.predict.after_hours >= condition.stay_over_hours:
            yield "outcome.stay_over_hours needs a smaller predict.after_hours, or the answer would be known."
        if outcome.within_hours is not None and not outcome.any:
            yield "outcome.stay_over_hours counts from the stay's start. Remove within_hours."


def _condition_mistakes(condition: Condition, path: str) -> Mistakes:
    def among(*keys: str) -> list[str]:
        return [key for key in keys if _is_set(condition, key)]

    subjects = among("concept", "code", "death", "readmission", "stay_over_hours", "given")
    if not subjects:
        yield f"{path} needs one of concept, code, death = true, readmission = true and stay_over_hours."
    if len(subjects) > 1:
        yield f"{path} has both {subjects[0]} and {subjects[1]}. Keep one, or join two conditions with any = [...]."
    tests = [*among("above", "below")[:1], *among("abnormal"), *among("rise", "rise_factor")[:1]]
    if subjects[0] not in ("concept", "code") and (misplaced := tests + among("except_code")):
        yield f"{path}.{misplaced[0]} goes with concept or code, not with {subjects[0]}. Remove it."
    if len(tests) > 1:
        yield f"{path} has both {tests[0]} and {tests[1]}. Keep one, or join two conditions with any = [...]."
    if isinstance(condition.concept, list) and len(condition.concept) > 1 and tests and not condition.abnormal:
        yield f"{path}.{tests[0]} fits one concept. Give each its own condition in any = [...]."
    if condition.above is not None and condition.below is not None and condition.below > condition.above:
        yield f"{path} is met by a value above {condition.above:g} or below {condition.below:g}, so by all. Swap them."
    if bool(among("rise", "rise_factor")) != bool(condition.baseline_hours):
        yield f"{path} needs baseline_hours together with rise or rise_factor, as in rise = 0.3, baseline_hours = 48."
    if condition.rise is not None and condition.rise <= 0:
        yield f"{path}.rise must be over 0."
    if condition.rise_factor is not None and condition.rise_factor <= 1:
        yield f"{path}.rise_factor must be over 1, as in 1.5 for a rise by half."
    if condition.usual_range and not (condition.abnormal and condition.usual_range[0] < condition.usual_range[1]):
        yield f"{path}.usual_range goes with abnormal = true, and has the lower limit first."


def _is_set(condition: Condition, key: str) -> bool:
    value = getattr(condition, key)
    return value is not None and value is not False and value not in ("", [])
