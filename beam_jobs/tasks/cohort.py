"""Who gives a task's samples, and at which times."""

import numpy as np
from numpy.typing import NDArray

from beam_jobs.tasks import outcomes
from beam_jobs.tasks.candidates import NEGATIVE, NOT_KNOWN, POSITIVE, Candidates
from beam_jobs.tasks.context import PLURALS, Context, why_unsupported
from beam_jobs.tasks.results import find_results
from beam_jobs.tasks.stays import last_seen_in, sound_admissions
from hetev_core.errors import DataError
from hetev_core.tasks import Predict, Task
from tfrecords_spec.coded import MISSING, Mask, Text
from tfrecords_spec.histories import ADMISSION, BILLED, ICU_STAY, OUTCOMES, UNKNOWN, Histories
from tfrecords_spec.manifest import Traits
from tfrecords_spec.ragged import at, ranges
from tfrecords_spec.timeline import DAY, HOUR, YEAR, microseconds

ADULT_AGE = 18
MOST_TIMES = 100_000
"""Of one stay."""

_SOUND = "not of negative length, after a death or within another admission"
_ARRIVALS = f"^(HOSPITAL_ADMISSION|ICU_ADMISSION|TRANSFER_TO//|{BILLED}//)"
_ENDINGS = {"died": "death", "home": "discharge home", "elsewhere": "discharge elsewhere"}


def task_samples(histories: Histories, task: Task, context: Context) -> Candidates:
    """The task's samples, with labels where those are known."""
    if task.cohort.unit == "result":
        return _result_samples(histories, task, context)
    unit = task.cohort.unit
    stays = histories.stays(unit)
    found = Candidates.of(stays.patient, np.arange(len(stays)), stays.start, unit)
    found.count(PLURALS[unit])
    is_sound = at(sound_admissions(histories), stays.admission, False)
    found.keep(_SOUND if unit == ADMISSION else f"in an admission that is {_SOUND}", is_sound)
    _keep_by_age(found, histories, task.cohort.min_age, context.traits)
    _move_to_prediction_times(found, histories, task.predict)
    if endings := task.cohort.ended:
        outcome = histories.admissions.outcome[stays.admission[found.stay]]
        wanted = [OUTCOMES.index(ending) for ending in endings]
        found.keep(f"ended in {' or '.join(_ENDINGS[ending] for ending in endings)}", np.isin(outcome, wanted))
    if task.cohort.needs_event:
        admitted = histories.admissions.start[stays.admission[found.stay]]
        step = "with an event in the admission by the prediction time"
        found.keep(step, _has_event(histories, found.patient, admitted, found.time))
    if not why_unsupported(task, context.traits):  # Records that cannot be labelled can still be scored.
        outcomes.label(found, histories, task.outcome, context)
    return found


def _result_samples(histories: Histories, task: Task, context: Context) -> Candidates:
    """One for each result of the outcome's own test, some hours before it happened."""
    results = find_results(histories, task.outcome, context)
    found = Candidates.of(results.patient, results.admission, results.happened)
    found.label = np.select([results.meets, results.is_usable], [POSITIVE, NEGATIVE], NOT_KNOWN).astype(np.int8)
    found.outcome_time = results.happened
    found.count("tests")
    found.keep("not drawn after death", found.time <= histories.death[found.patient])
    _keep_by_age(found, histories, task.cohort.min_age, context.traits)
    found.time = _before(found.time, task.predict)
    if task.cohort.needs_event:
        timelines = histories.timelines
        has_history = timelines.known_by(found.patient, found.time) > timelines.bounds[found.patient]
        found.keep("with an event by the prediction time", has_history)
    return found


def _keep_by_age(found: Candidates, histories: Histories, min_age: float, traits: Traits) -> None:
    if not min_age:
        return
    birth = histories.timelines.birth_time[found.patient]
    old_enough = (birth == MISSING) | (birth + round(min_age * YEAR) <= found.time)
    if traits.adults_only and min_age <= ADULT_AGE:
        old_enough[:] = True
    found.keep("adult" if min_age == ADULT_AGE else f"aged {min_age:g} or over", old_enough)


def _move_to_prediction_times(found: Candidates, histories: Histories, predict: Predict) -> None:
    """From one candidate at each stay's start to one at each time at which the patient is alive and still there."""
    stays = histories.stays(found.unit)
    start, end, death = found.time, stays.end[found.stay], histories.death[found.patient]
    if predict.before_hours is not None:
        found.time = _before(np.where(end == MISSING, start, end), predict)
        step = f"over {predict.before_hours:g} h long"
        found.keep(step if predict.clock_hour is None else "begun before the prediction time", found.time > start)
    elif predict.at == "discharge":
        found.time = end
        outcome = histories.admissions.outcome[stays.admission[found.stay]]
        is_known = (outcome != UNKNOWN) | (found.unit == ICU_STAY)
        found.keep("discharged alive", (end > start) & (end < death) & is_known)
    else:
        after = predict.after_hours or 0
        found.time = start + microseconds(after)
        place = "in the ICU" if found.unit == ICU_STAY else "in hospital"
        last = np.minimum(last_seen_in(histories, found.unit), histories.death[stays.patient] - 1)
        found.keep(f"{place}, alive, for {after:g} h or more", found.time <= last[found.stay])
        if predict.every_hours:
            if predict.until_hours is not None:
                last = np.minimum(last, stays.start + microseconds(predict.until_hours))
            every = microseconds(predict.every_hours)
            counts = (last[found.stay] - found.time) // every + 1
            if counts.max(initial=0) > MOST_TIMES:
                subject = histories.timelines.subject_id[found.patient[counts.argmax()]]
                raise DataError(
                    f"A stay of subject {subject} would give over {MOST_TIMES:,} samples, which is the limit. If its "
                    "end is a placeholder such as 9999-12-31, leave that cell empty. Or set predict.until_hours."
                )
            found.keep(f"prediction times, every {predict.every_hours:g} h", np.repeat(np.arange(len(found)), counts))
            found.time = found.time + every * ranges(np.zeros_like(counts), counts)


def _before(anchor: NDArray[np.int64], predict: Predict) -> NDArray[np.int64]:
    time = anchor - microseconds(predict.before_hours or 0)
    if predict.clock_hour is not None:
        time -= (time - predict.clock_hour * HOUR) % DAY
    return time


def _has_event(
    histories: Histories, patient: NDArray[np.integer], start: NDArray[np.int64], end: NDArray[np.int64]
) -> Mask:
    """Whether anything but the arrival itself became known in that time, both ends included."""
    timelines = histories.timelines
    first, stop = timelines.known_by(patient, start - 1), timelines.known_by(patient, end)
    arrivals = np.flatnonzero(Text(timelines.code, timelines.strings).matches(_ARRIVALS))
    return stop - first > np.maximum(arrivals.searchsorted(stop) - arrivals.searchsorted(first), 0)
