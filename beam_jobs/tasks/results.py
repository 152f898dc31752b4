"""The events that a task's outcome is about, and which of them meet its condition."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs.tasks.context import Context
from hetev_core.tasks import Condition, as_list
from tfrecords_spec.coded import Mask, Text, integers
from tfrecords_spec.concepts import CONCEPTS, Concept, concept_named, convert
from tfrecords_spec.histories import Histories
from tfrecords_spec.leaks import code_pattern
from tfrecords_spec.ragged import search_by_patient, starts
from tfrecords_spec.timeline import SEXES, microseconds

_ROUNDING = 1e-6  # as a share of a value: in float32, 1.2 less 0.9 may fall just short of 0.3
_GCS_PARTS = [CONCEPTS[name].number for name in ("gcs_eye", "gcs_verbal", "gcs_motor")]

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Results:
    """Sorted by patient and by when they happened."""

    patient: NDArray[np.int32]
    happened: NDArray[np.int64]
    admission: NDArray[np.int32]
    is_usable: Mask  # it shows whether the condition is met, as a test without a result does not
    meets: Mask


def find_results(histories: Histories, condition: Condition, context: Context) -> Results:
    wanted = [concept_named(name) for name in as_list(condition.concept)]
    events = histories.events(lambda code: _is_about(code, condition, wanted, context))
    if context.traits.revisions:
        events = _last_versions(events)
    value, concept = events["value"].to_numpy(), np.full(len(events), -1, np.int8)
    if wanted:
        code = Text.of(events["code"].combine_chunks())
        concept, value = convert(code.values, code.indices, value, context.concepts)
        _add_up_coma_scale(events, concept, value, wanted)
        chosen = np.isin(concept, [each.number for each in wanted])
        chosen &= ~_is_copy(events, code, value)
        events, concept, value = events.filter(chosen), concept[chosen], value[chosen]

    patient, happened = events["patient"].to_numpy(), integers(events["happened"])
    if not condition.is_measured:
        meets = np.ones(len(events), bool)
    elif condition.abnormal:
        is_female = histories.timelines.sex[patient] == SEXES.index("F")
        meets = _is_outside(value, *_usual_limits(condition, wanted, concept, is_female))
        if context.traits.flags:
            meets = np.where(pc.starts_with(events["code"], "LAB//").to_numpy(), _is_flagged(events), meets)
    elif condition.baseline_hours:
        meets = _has_risen(value, _baselines(patient, happened, value, condition.baseline_hours), condition)
    else:
        low = -np.inf if condition.below is None else condition.below
        meets = _is_outside(value, low, np.inf if condition.above is None else condition.above)
    return Results(patient, happened, events["admission"].to_numpy(), meets | ~np.isnan(value), meets)


def _is_about(code: Text, condition: Condition, wanted: list[Concept], context: Context) -> Mask:
    if wanted:
        names = {concept.name for concept in wanted}
        used = code.values.take(np.flatnonzero(np.bincount(code.indices))).to_pylist()
        chosen = code.among([text for text in used if context.concept_names(text) & names])
    else:
        chosen = _has_code(code, condition.code)
    return chosen & ~_has_code(code, condition.except_code) if condition.except_code else chosen


def _has_code(code: Text, names: str | list[str] | None) -> Mask:
    return code.matches(f"(?-i){code_pattern(as_list(names))}")  # Ca is not CA.


def _is_copy(events: pa.Table, code: Text, value: Values) -> Mask:
    """Whether a result repeats one of the same time under another code, as a chart repeats the laboratory's."""
    patient, happened = events["patient"].to_numpy(), integers(events["happened"])
    is_charted = ~code.matches("^LAB//")  # The laboratory's own comes first, since it has the flag.
    order = np.lexsort((code.indices, is_charted, value, happened, patient))
    is_first = starts(patient[order], happened[order], value[order])
    copies = np.zeros(len(order), bool)
    copies[order] = code.indices[order] != code.indices[order][is_first][np.cumsum(is_first) - 1]
    return copies


def _last_versions(events: pa.Table) -> pa.Table:
    """Of a test's results for one draw, only the one that became known last."""
    numbered = events.append_column("row", pa.array(np.arange(len(events))))
    last = numbered.group_by(["patient", "happened", "code"], use_threads=False).aggregate([("row", "max")])
    return events.take(np.sort(last["row_max"].to_numpy()))


def _add_up_coma_scale(events: pa.Table, concept: NDArray[np.int8], value: Values, wanted: list[Concept]) -> None:
    """Where the three parts of the Glasgow Coma Scale were charted for one time, the first becomes their total."""
    if CONCEPTS["gcs"] not in wanted:
        return
    parts = np.flatnonzero(np.isin(concept, _GCS_PARTS) & ~np.isnan(value))
    is_first = starts(events["patient"].to_numpy()[parts], integers(events["happened"])[parts])
    moment = np.cumsum(is_first) - 1
    eye, verbal, motor = (np.bincount(moment, concept[parts] == part) for part in _GCS_PARTS)
    complete = (eye == verbal) & (eye == motor)
    totals = parts[is_first][complete]
    value[totals] = np.bincount(moment, value[parts])[complete] / eye[complete]
    concept[totals] = CONCEPTS["gcs"].number


def _is_flagged(events: pa.Table) -> Mask:
    flags = [pc.equal(events[slot], "abnormal").fill_null(False) for slot in ("category_0", "category_1")]
    return pc.or_(*flags).to_numpy()


def _usual_limits(condition: Condition, wanted: list[Concept], concept: NDArray[np.int8], is_female: Mask) -> Values:
    """The lower and the upper limit for each result."""
    limits = np.full((len(concept), 2), condition.usual_range or (-np.inf, np.inf), np.float32)
    for each in [] if condition.usual_range else wanted:
        limits[concept == each.number] = each.usual
        limits[(concept == each.number) & is_female] = each.usual_female or each.usual
    return limits.T


def _is_outside(value: Values, low: Values | float, high: Values | float) -> Mask:
    """Compared as float32, which is how the lake stores 5.1."""
    return (value < np.asarray(low, np.float32)) | (value > np.asarray(high, np.float32))


def _baselines(patient: NDArray[np.int32], happened: NDArray[np.int64], value: Values, hours: float) -> Values:
    """The lowest of the same patient's values in the hours before each, or NaN."""
    first = search_by_patient(patient, happened, patient, happened - microseconds(hours) - 1)
    end = search_by_patient(patient, happened, patient, happened - 1)
    lowest = np.fmin.reduceat(np.append(value, np.float32(np.nan)), np.column_stack([first, end]).ravel())[::2]
    return np.where(end > first, lowest, np.nan)


def _has_risen(value: Values, baseline: Values, condition: Condition) -> Mask:
    reached = value + _ROUNDING * np.abs(value, dtype=np.float64)
    risen = np.zeros(len(value), bool)
    if condition.rise is not None:
        risen |= reached >= baseline + condition.rise
    if condition.rise_factor is not None:
        risen |= (reached >= baseline * condition.rise_factor) & (baseline > 0)
    return risen
