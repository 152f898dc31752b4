"""What tasks need to know of the whole source, and which tasks it can give."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hetev_core.errors import DataError
from hetev_core.tasks import Condition, Task, as_list
from tfrecords_spec.concepts import ConceptMap, concept_named
from tfrecords_spec.concepts.units import plain_unit
from tfrecords_spec.histories import ADMISSION, ICU_STAY
from tfrecords_spec.leaks import code_pattern
from tfrecords_spec.manifest import Traits

PLURALS = {ADMISSION: "admissions", ICU_STAY: "ICU stays"}
_NO_TRUE_ENDS = "it does not record when stays really ended"


@dataclass(frozen=True)
class Context:
    traits: Traits
    records_end: int  # the last start or end of any stay
    concepts: ConceptMap

    def concept_names(self, code: str) -> set[str]:
        """The concepts that a code's results are of, or go into."""
        match = self.concepts.find(code)
        if match is None or code.partition("//")[0] in self.traits.summaries:
            return set()
        names = {match.concept.name}
        if match.low_values:
            names.add(match.low_values.concept)
        if match.concept.name.startswith("gcs_"):
            names.add("gcs")
        return names


def why_no_times(task: Task, traits: Traits) -> str | None:
    """What the source lacks for the task's prediction times, if anything."""
    unit = task.cohort.unit
    if unit in PLURALS and unit not in traits.stays:
        return f"it records no {PLURALS[unit]} with their starts and ends"
    if unit in PLURALS and task.predict.after_hours is None and ADMISSION not in traits.stays:
        return _NO_TRUE_ENDS
    return None


def why_unsupported(task: Task, traits: Traits) -> str | None:
    """What the source lacks for the task's prediction times or its labels, if anything."""
    if reason := why_no_times(task, traits):
        return reason
    for condition in task.outcome.conditions:
        if condition.given and condition.given not in traits.labels:
            return f"it comes with no labels of {condition.given}"
        if condition.death and task.outcome.within_hours and ADMISSION not in traits.stays:
            return "it does not record when patients died"
        if (condition.code or condition.concept) and not condition.is_measured and traits.patchy:
            return "its hospitals send different kinds of records, so an event that is absent may still have happened"
        if condition.readmission and not traits.readmissions:
            return "it does not record which admission followed which"
        if condition.stay_over_hours and ADMISSION not in traits.stays:
            return _NO_TRUE_ENDS
    return None


def check_supported(tasks: Sequence[Task], layout: str, traits: Traits) -> None:
    """Refuses a task that cannot be made from this kind of source, or that names no concept of hetev's."""
    for task in tasks:
        if reason := why_unsupported(task, traits):
            raise DataError(
                f"This source ({layout}) does not support the task {task.name}: {reason}. "
                "Choose another task, or give your own samples with --labels FILE."
            )
        for condition in task.outcome.conditions:
            if mistake := _concept_mistake(condition, traits):
                raise DataError(f"The task {task.name}, outcome.{mistake}")


def check_codes(task: Task, codes: Sequence[str], context: Context) -> None:
    """Refuses a task about a test that is not among the source's codes, as its labels would all be wrong or unknown."""
    for condition in task.outcome.conditions:
        if condition.code and (mistake := _code_mistake(condition, codes)):
            raise DataError(f"The task {task.name}, outcome.code: {mistake}")
        if condition.concept:
            wanted = {concept_named(name).name for name in as_list(condition.concept)}
            if not any(context.concept_names(code) & wanted for code in codes):
                raise DataError(
                    f"The task {task.name}, outcome.concept: no code of the source is known to be "
                    f"{' or '.join(sorted(wanted))}. If one is, say so with --concepts FILE in preprocess. "
                    "`hetev inspect --draft-concepts FILE` drafts that file."
                )


def _concept_mistake(condition: Condition, traits: Traits) -> str | None:
    needs_range = condition.abnormal and not condition.usual_range
    for name in as_list(condition.concept):
        try:
            concept = concept_named(name)
        except DataError as error:
            return f"concept: {error}"
        if needs_range and not concept.usual:
            return f"abnormal: {name} has no usual range. Use above or below."
    if condition.code and needs_range and not traits.flags:
        return (
            f"abnormal: the source does not flag its results, and hetev knows no usual range of "
            f"{as_list(condition.code)[-1]}. Add usual_range = [LOW, HIGH], or for potassium pass --potassium-limits."
        )
    return None


def _code_mistake(condition: Condition, codes: Sequence[str]) -> str | None:
    wanted = as_list(condition.code)
    pattern = re.compile(code_pattern(wanted))
    left_out = re.compile(code_pattern(as_list(condition.except_code))) if condition.except_code else None
    found = [match for code in codes if (match := pattern.match(code)) and not (left_out and left_out.match(code))]
    if not found:
        by_lower = {code.lower(): code for code in codes}
        nearest = [by_lower[close] for close in difflib.get_close_matches(wanted[-1].lower(), by_lower, 1)]
        advice = f"Did you mean {nearest[0]}?" if nearest else "`hetev.inspect(lake).codes` lists those that it has."
        return f"the source has no code {wanted[-1]}. {advice}"
    by_unit = {plain_unit(match.string[match.end() :]): match.string for match in found if match[0].endswith("//")}
    by_unit.pop("", None)
    if len(by_unit) > 1 and condition.is_measured and not condition.abnormal:
        return (
            f"it matches {' and '.join(list(by_unit.values())[:2])}, whose numbers may be in different units. "
            "Name one in full, or use a concept."
        )
    return None
