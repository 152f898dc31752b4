"""Reading timelines through a ConceptMap."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrecords_spec.concepts.catalogue import CONCEPTS
from tfrecords_spec.concepts.mapping import ConceptMap
from tfrecords_spec.timeline import NO_CATEGORY, Timelines

RAW = -1
_CONCEPT_CODES = pa.array([concept.code for concept in CONCEPTS.values()], pa.string())
_GCS_PARTS = ("gcs_eye", "gcs_verbal", "gcs_motor")


def as_concepts(timelines: Timelines, concepts: ConceptMap, *, only: bool = False) -> Timelines:
    """Rewrites each event of a mapped code as its concept, in the concept's unit.

    An event's result depends only on that patient's events at that same time, so nothing later can show in it.

    Args:
        timelines: With raw codes and values.
        concepts: The source's codes.
        only: Keep nothing but the concepts' numbers, which is all that means the same in every source.

    Returns:
        The same patients. A concept's events have the code `Concept.code`.
    """
    timelines = _with_concept_codes(timelines)
    code_of = pc.index_in(_CONCEPT_CODES, timelines.strings).to_numpy().astype(np.int32)
    concept, main_value = convert(timelines.strings, timelines.code, timelines.value[0], concepts)
    code = np.where(concept == RAW, timelines.code, code_of[concept])
    value = np.vstack([main_value, timelines.value[1:]])
    rewritten = _with_gcs_totals(replace(timelines, code=code, value=value), code_of)
    if not only:
        return rewritten
    is_concept = np.isin(rewritten.code, code_of)
    kept = rewritten.keep_events(is_concept & ~np.isnan(rewritten.value[0]))
    kept.category[:] = NO_CATEGORY
    kept.value[1:] = np.nan
    return kept


def _with_concept_codes(timelines: Timelines) -> Timelines:
    """The same events, with every concept's code among the sorted strings."""
    strings = pa.concat_arrays([timelines.strings, _CONCEPT_CODES]).unique().sort()
    moved = np.append(pc.index_in(timelines.strings, strings).to_numpy(), NO_CATEGORY).astype(np.int32)
    return replace(timelines, strings=strings, code=moved[timelines.code], category=moved[timelines.category])


def convert(
    strings: pa.StringArray, code: NDArray[np.int32], value: NDArray[np.float32], concepts: ConceptMap
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Finds the concept of each result, and its value in that concept's unit.

    Args:
        strings: What `code` points into.
        code: Each result's raw code.
        value: Each result's raw value.
        concepts: The source's codes.

    Returns:
        Each result's `Concept.number`, or RAW. And its value, which is unchanged for a raw code.
    """
    size = len(strings)
    concept_of, factor, offset = np.full(size, RAW, np.int8), np.ones(size), np.zeros(size)
    low_values = {}
    used = np.flatnonzero(np.bincount(code, minlength=size))
    for position, text in zip(used.tolist(), strings.take(used).to_pylist(), strict=True):
        if match := concepts.find(text):
            concept_of[position] = match.concept.number
            factor[position], offset[position] = match.conversion
            if match.low_values:
                low_values[position] = match.low_values

    concept, value = concept_of[code], value.copy()
    other_unit = np.flatnonzero((factor != 1)[code])
    with np.errstate(over="ignore"):
        value[other_unit] = (value[other_unit] + offset[code[other_unit]]) * factor[code[other_unit]]
    value[np.isinf(value)] = np.nan
    for position, low in low_values.items():
        concept[(code == position) & (value < low.under)] = CONCEPTS[low.concept].number
    # Inspired oxygen is at least 21%, and sources mix percentages with fractions under one code.
    value[(concept == CONCEPTS["fio2"].number) & (value <= 1)] *= 100
    return concept, value


def _with_gcs_totals(timelines: Timelines, code_of: NDArray[np.int32]) -> Timelines:
    """Adds the Glasgow Coma Scale wherever its three parts became known at one time and the total did not."""
    scale_codes = [code_of[CONCEPTS[name].number] for name in (*_GCS_PARTS, "gcs")]
    is_scale = np.zeros(len(timelines.strings), bool)
    is_scale[scale_codes] = True
    events = np.flatnonzero(is_scale[timelines.code] & ~np.isnan(timelines.value[0]))
    if not len(events):
        return timelines

    patient, time = timelines.bounds.searchsorted(events, "right"), timelines.time[events]
    starts = np.flatnonzero(np.append(True, (np.diff(patient) != 0) | (np.diff(time) != 0)))
    eye, verbal, motor, given = (np.add.reduceat(timelines.code[events] == code, starts) for code in scale_codes)
    # Several assessments may be stored at once. Their mean is then the total.
    complete = (eye > 0) & (eye == verbal) & (eye == motor) & (given == 0)
    totals = np.add.reduceat(timelines.value[0, events], starts)[complete] / eye[complete]

    first_parts = events[starts[complete]]
    result = timelines.take_events(np.insert(np.arange(len(timelines.code)), first_parts, first_parts))
    added = first_parts + np.arange(len(first_parts))
    result.code[added] = scale_codes[-1]
    result.category[:, added] = NO_CATEGORY
    result.value[:, added] = np.nan
    result.value[0, added] = totals
    return result
