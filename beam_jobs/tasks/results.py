"""The events that a task's outcome is about, and which of them meet its condition."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.tasks import Condition, as_list
from tfrecords_spec.coded import Mask, Text, integers
from tfrecords_spec.histories import Histories
from tfrecords_spec.leaks import code_pattern
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import search_by_patient
from tfrecords_spec.timeline import microseconds

_ROUNDING = 1e-6  # as a share of a value: in float32, 1.2 less 0.9 may fall just short of 0.3


@dataclass(frozen=True)
class Results:
    """Sorted by patient and by when they happened."""

    patient: NDArray[np.int32]
    happened: NDArray[np.int64]
    admission: NDArray[np.int32]
    is_usable: Mask  # it shows whether the condition is met, as a test without a result does not
    meets: Mask


def find_results(histories: Histories, condition: Condition, traits: Traits) -> Results:
    events = histories.events(lambda code: _is_about(code, condition))
    patient, happened = events["patient"].to_numpy(), integers(events["happened"])
    value = events["value"].to_numpy()
    if not condition.is_measured:
        meets = np.ones(len(events), bool)
    elif condition.abnormal and traits.flags:
        meets = _is_flagged(events)
    elif condition.abnormal:
        meets = _is_outside(value, *_usual_range(condition))
    elif condition.baseline_hours:
        meets = _has_risen(value, _baselines(patient, happened, value, condition.baseline_hours), condition)
    else:
        meets = _is_outside(value, condition.below, condition.above)
    return Results(patient, happened, events["admission"].to_numpy(), meets | ~np.isnan(value), meets)


def _is_about(code: Text, condition: Condition) -> Mask:
    wanted = code.matches(code_pattern(as_list(condition.code)))
    if condition.except_code:
        wanted &= ~code.matches(code_pattern(as_list(condition.except_code)))
    return wanted


def _is_flagged(events: pa.Table) -> Mask:
    flags = [pc.equal(events[slot], "abnormal").fill_null(False) for slot in ("category_0", "category_1")]
    return pc.or_(*flags).to_numpy()


def _usual_range(condition: Condition) -> tuple[float, float]:
    if condition.usual_range is None:
        raise DataError(
            f"The source does not flag abnormal results, and hetev knows no usual range of "
            f"{as_list(condition.code)[-1]}. Give it as usual_range = [LOW, HIGH] in a task file, or with "
            "--potassium-limits LOW HIGH."
        )
    return condition.usual_range


def _is_outside(value: NDArray[np.float32], low: float | None, high: float | None) -> Mask:
    """Compared as float32, which is how the lake stores 5.1."""
    is_low = value < np.float32(-np.inf if low is None else low)
    return is_low | (value > np.float32(np.inf if high is None else high))


def _baselines(
    patient: NDArray[np.int32], happened: NDArray[np.int64], value: NDArray[np.float32], hours: float
) -> NDArray[np.float32]:
    """The lowest of the same patient's values in the hours before each, or NaN."""
    first = search_by_patient(patient, happened, patient, happened - microseconds(hours) - 1)
    end = search_by_patient(patient, happened, patient, happened - 1)
    lowest = np.fmin.reduceat(np.append(value, np.float32(np.nan)), np.column_stack([first, end]).ravel())[::2]
    return np.where(end > first, lowest, np.nan)


def _has_risen(value: NDArray[np.float32], baseline: NDArray[np.float32], condition: Condition) -> Mask:
    reached = value + _ROUNDING * np.abs(value, dtype=np.float64)
    risen = np.zeros(len(value), bool)
    if condition.rise is not None:
        risen |= reached >= baseline + condition.rise
    if condition.rise_factor is not None:
        risen |= (reached >= baseline * condition.rise_factor) & (baseline > 0)
    return risen
