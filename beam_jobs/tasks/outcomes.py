"""Whether the outcome followed each prediction time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs.tasks.candidates import NEGATIVE, NOT_KNOWN, POSITIVE, Candidates
from beam_jobs.tasks.context import Context
from beam_jobs.tasks.results import find_results
from beam_jobs.tasks.stays import last_seen_in, sound_admissions
from hetev_core.tasks import Condition, Outcome
from tfrecords_spec.coded import MISSING, Mask, integers
from tfrecords_spec.histories import DIED, NEVER, UNKNOWN, Histories
from tfrecords_spec.ragged import at, search_by_patient
from tfrecords_spec.timeline import microseconds


class _Verdicts(NamedTuple):
    """Of one condition, by candidate."""

    happened: Mask
    ruled_out: Mask
    time: NDArray[np.int64]  # when it happened, or NEVER where that is not known
    too_early: Mask  # it happened before the span, so that there is nothing left to predict


@dataclass(frozen=True)
class _Spans:
    """Each candidate's outcome counts after `start`, up to and including `end`."""

    histories: Histories
    found: Candidates
    admission: NDArray[np.int32]
    start: NDArray[np.int64]
    end: NDArray[np.int64]

    @property
    def followed_to_the_end(self) -> Mask:
        """The records go on to the span's end, or to the admission's, after which nothing happens in hospital."""
        ended = self.histories.admissions.end[self.admission] != MISSING
        last_seen = last_seen_in(self.histories, self.found.unit)[self.found.stay]
        return ended | (np.maximum(last_seen, self.histories.last_known[self.found.patient]) >= self.end)

    def first_in(self, patient: NDArray[np.int32], time: NDArray[np.int64]) -> NDArray[np.int64]:
        """The first of the patient's times in each span, or NEVER. They come sorted by patient and time."""
        return _first_between(patient, time, self.found.patient, self.start, self.end)


def label(found: Candidates, histories: Histories, outcome: Outcome, context: Context) -> None:
    """Fills in the labels. A label is positive if any condition is met, and negative only if all are ruled out."""
    admission = histories.stays(found.unit).admission[found.stay]
    if outcome.within_hours is None:
        end = histories.admissions.end[admission]
        end = np.where(end == MISSING, NEVER, end)
    else:
        end = found.time + microseconds(outcome.within_hours)
    spans = _Spans(histories, found, admission, found.time + microseconds(outcome.gap_hours), end)

    verdicts = []
    for condition in outcome.conditions:
        if condition.death:
            verdicts.append(_death(spans, outcome))
        elif condition.given:
            verdicts.append(_given(spans, condition.given, outcome))
        elif condition.readmission:
            verdicts.append(_readmission(spans, context.records_end))
        elif condition.stay_over_hours is not None:
            verdicts.append(_long_stay(spans, condition.stay_over_hours))
        else:
            verdicts.append(_event(spans, condition, context, new_onset=outcome.new_onset))

    happened = np.any([verdict.happened for verdict in verdicts], axis=0)
    ruled_out = np.all([verdict.ruled_out for verdict in verdicts], axis=0)
    first_time = np.min([np.where(verdict.happened, verdict.time, NEVER) for verdict in verdicts], axis=0)
    found.label = np.select([happened, ruled_out], [POSITIVE, NEGATIVE], NOT_KNOWN).astype(np.int8)
    found.outcome_time = np.where(first_time == NEVER, MISSING, first_time)
    if outcome.new_onset or outcome.gap_hours or any(each.stay_over_hours for each in outcome.conditions):
        found.keep("without the outcome already", ~np.any([verdict.too_early for verdict in verdicts], axis=0))


def _death(spans: _Spans, outcome: Outcome) -> _Verdicts:
    admissions = spans.histories.admissions
    ending, death = admissions.outcome[spans.admission], spans.histories.death[spans.found.patient]
    too_early = death <= spans.start
    if outcome.within_hours is None:
        return _Verdicts(ending == DIED, (ending != DIED) & (ending != UNKNOWN), death, too_early)
    happened = ~too_early & (death <= spans.end)
    end = admissions.end[spans.admission]
    left_alive = (ending != DIED) & (ending != UNKNOWN)
    seen_later = np.maximum(end, last_seen_in(spans.histories, spans.found.unit)[spans.found.stay]) > spans.end
    return _Verdicts(happened, ~happened & (left_alive | seen_later | (death != NEVER)), death, too_early)


def _given(spans: _Spans, name: str, outcome: Outcome) -> _Verdicts:
    """The source's own label at the prediction time itself. It turns true `within_hours` before the outcome."""
    labels, found = spans.histories.own_labels, spans.found
    labels = labels.filter(pc.equal(labels["name"], name))
    patient, time, is_true = labels["patient"].to_numpy(), integers(labels["time"]), labels["label"].to_numpy()

    def has_label(wanted: Mask) -> Mask:
        return _first_between(patient[wanted], time[wanted], found.patient, found.time - 1, found.time) != NEVER

    turned = _first_between(patient[is_true], time[is_true], found.patient, np.full(len(found), MISSING), found.time)
    onset = np.where(turned == NEVER, NEVER, turned + microseconds(outcome.within_hours or 0))
    return _Verdicts(has_label(is_true), has_label(~is_true), onset, onset <= spans.start)


def _readmission(spans: _Spans, records_end: int) -> _Verdicts:
    """The start of another stay of the same kind."""
    stays = spans.histories.stays(spans.found.unit)
    sound = at(sound_admissions(spans.histories), stays.admission, False)
    time = spans.first_in(stays.patient[sound], stays.start[sound])
    happened = time != NEVER
    died = spans.histories.death[spans.found.patient] <= spans.end
    return _Verdicts(happened, ~happened & ((spans.end <= records_end) | died), time, np.zeros(len(time), bool))


def _long_stay(spans: _Spans, hours: float) -> _Verdicts:
    stays, stay = spans.histories.stays(spans.found.unit), spans.found.stay
    limit = stays.start[stay] + microseconds(hours)
    happened = last_seen_in(spans.histories, spans.found.unit)[stay] > limit
    return _Verdicts(happened, ~happened & (stays.end[stay] != MISSING), limit, limit <= spans.start)


def _event(spans: _Spans, condition: Condition, context: Context, *, new_onset: bool) -> _Verdicts:
    results = find_results(spans.histories, condition, context)
    positives = results.patient[results.meets], results.happened[results.meets]
    time = spans.first_in(*positives)
    if condition.is_measured:
        can_tell = spans.first_in(results.patient[results.is_usable], results.happened[results.is_usable]) != NEVER
    else:
        can_tell = spans.followed_to_the_end
    too_early = np.zeros(len(time), bool)
    if new_onset:
        stay_start = spans.histories.stays(spans.found.unit).start[spans.found.stay]
        arrived = np.minimum(spans.histories.admissions.start[spans.admission], stay_start)
        too_early = _first_between(*positives, spans.found.patient, arrived - 1, spans.start) != NEVER
    return _Verdicts(time != NEVER, (time == NEVER) & can_tell, time, too_early)


def _first_between(
    row_patient: NDArray[np.int32],
    row_time: NDArray[np.int64],
    patient: NDArray[np.integer],
    after: NDArray[np.int64],
    until: NDArray[np.int64],
) -> NDArray[np.int64]:
    following = search_by_patient(row_patient, row_time, patient, after)
    time = at(row_time, following, NEVER)
    return np.where((at(row_patient, following, -1) == patient) & (time <= until), time, NEVER)
