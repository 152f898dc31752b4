"""hetev.explain"""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from beam_jobs.prediction import source_traits
from hetev.arguments import as_list
from hetev.prediction import Run, as_run
from hetev.reporting.explanation import AGE_NAME, SEX_NAME, Contribution, Course, Explanation
from hetev.reporting.pages import check_page_path, write_page
from hetev_core.errors import DataError
from hetev_core.event_runs import Calibration
from hetev_core.progress import step
from keras_models.attribution import OTHERS, attribute
from keras_models.prediction import input_remarks
from tfrecords_spec.blocks import Block
from tfrecords_spec.encoding import AGE, FIRST_TYPE, SEX
from tfrecords_spec.samples import Samples
from tfrecords_spec.timeline import HOUR, NO_CATEGORY, Timelines

_SEXES = ("not recorded", "female", "male")


def explain(
    run: str | os.PathLike[str],
    source: Any,
    *,
    subject: int | str,
    out: str | os.PathLike[str] | None = None,
    at: Any = None,
    allow_code: str | Iterable[str] | None = None,
    concepts: Any = None,
    column: Any = None,
    encoding: str | None = None,
    date_order: str | None = None,
    max_unreadable: float | None = None,
) -> Explanation:
    """Explains one patient's last prediction, measurement by measurement.

    Args:
        run: The run, or its folder.
        source: A frame of events, or the path of anything that `preprocess` reads.
        subject: The patient's subject_id.
        out: A page to write as well.
        at: A table of subject_id and prediction_time. By default the task's own times, or else the latest record.
        allow_code, concepts, column, encoding, date_order, max_unreadable: As for `predict`.

    Returns:
        The risk, a typical patient's risk, and the contributions that lead from the second to the first.

    Example:
        >>> explanation = hetev.explain("runs/a", "new-patients.csv", subject=17, out="explain-17.html")
        >>> explanation.contributions[0].name
        'Glasgow Coma Scale'
    """
    if out is not None:
        check_page_path(Path(out))
    opened, remarks = as_run(run), list[str]()
    reading = {"column": column, "encoding": encoding, "date_order": date_order, "max_unreadable": max_unreadable}
    with step(f"Explaining subject {subject}"):
        blocks = list(opened.read(source, remarks, at=at, subject=subject, concepts=concepts, **reading))
        if not blocks:
            raise DataError(f"Subject {subject} has no prediction time for {opened.record.task}. Give one with --at.")
        has_dates = source_traits(source, opened.reading(**reading)).dates != "invented"
        explanation = _explain_last(opened, blocks[0], as_list(allow_code), remarks, has_dates)
    if out is None:
        return explanation
    write_page(Path(out), explanation.html())
    return replace(explanation, path=Path(out))


def _explain_last(run: Run, block: Block, allowed: list[str], remarks: list[str], has_dates: bool) -> Explanation:
    timelines, table = block
    check, record = run.input_check(), run.record
    samples, positions = run.encode(timelines, table, check)
    last, subject = samples[-1:], timelines.subject_id[0].as_py()
    if not last.lengths[0]:
        raise DataError(f"Subject {subject} has no event that the run knows by their prediction time, and so no risk.")
    run.require_usable(check, run.codes_of(allowed))

    found = attribute(lambda mixed: record.calibration.log_odds(run.model.log_odds(mixed)), last, run.vocabulary)
    read = positions[last.first[0] : last.end[0]]
    contributions = [_contribution(run, timelines, last, read, *item) for item in found.contributions.items()]
    training = record.cohort.splits["train"]
    return Explanation(
        subject_id=subject,
        model=record.model,
        outcome=record.cohort.outcome,
        moment=_moment(timelines, last, has_dates),
        risk=float(run.risks(last)[0]),
        typical_risk=float(np.clip(Calibration().probabilities(np.array(found.typical)), 1e-7, 1 - 1e-7)),
        base_rate=training.positives / training.samples,
        contributions=sorted(contributions, key=lambda each: -abs(each.log_odds)),
        exact=found.exact,
        earlier_risks=_earlier_risks(run, samples, table),
        remarks=[*record.cohort.cautions, *remarks, *input_remarks(check)],
    )


def _contribution(
    run: Run, timelines: Timelines, sample: Samples, read: np.ndarray, kind: int, log_odds: float
) -> Contribution:
    """`read` has the position in `timelines` of each event that the sample reads."""
    if kind == AGE:
        age = float(sample.age[0])
        return Contribution(AGE_NAME, log_odds, "not recorded" if np.isnan(age) else f"{int(age)} years")
    if kind == SEX:
        return Contribution(SEX_NAME, log_odds, _SEXES[sample.sex[0]])
    if kind == OTHERS:
        return Contribution("Other events, each of little weight", log_odds)

    known = run.vocabulary.types[kind - FIRST_TYPE]
    events = read[sample.events["type"][sample.first[0] : sample.end[0]] == kind]
    name, values = known.description or known.code, timelines.value[0, events]
    scale = known.scales[0]
    if np.isnan(values).all() or scale is None or len(scale.values) == 1:  # a number that never varies says nothing
        return Contribution(name, log_odds, _in_words(timelines, events))
    events, values = events[~np.isnan(values)], values[~np.isnan(values)]
    hours = (timelines.time[events] - sample.prediction_time[0]) / HOUR
    readings = f"{values[-1]:.4g}"
    if len(values) > 1:
        readings = f"last {readings}; {len(values):,} readings from {values.min():.4g} to {values.max():.4g}"
    median = float(np.interp(0, scale.scores, scale.values))
    return Contribution(name, log_odds, readings, Course(hours.tolist(), values.tolist()), median)


def _in_words(timelines: Timelines, events: np.ndarray) -> str:
    """For events with no number: how many, and their commonest texts."""
    categories = timelines.category[0, events]
    texts = Counter(timelines.strings.take(categories[categories != NO_CATEGORY]).to_pylist())
    times = "once" if len(events) == 1 else f"{len(events):,} times"
    return "; ".join([*(text for text, _ in texts.most_common(3)), f"recorded {times}"])


def _moment(timelines: Timelines, sample: Samples, has_dates: bool) -> str:
    time = int(sample.prediction_time[0])
    if has_dates:
        return f"at {np.datetime64(time, 'us').astype(datetime):%Y-%m-%d %H:%M}"
    first = timelines.time[timelines.bounds[sample.patient[0]]]
    return f"{(time - first) / HOUR:,.0f} hours after the first record"


def _earlier_risks(run: Run, samples: Samples, table: pa.Table) -> Course | None:
    """Through the last stay. A run that learned from one time in each stay is calibrated for no other."""
    task, training = run.record.cohort.definition, run.record.cohort.splits["train"]
    repeats = task.predict.every_hours is not None if task else training.samples >= 2 * training.patients
    stay = table["stay"].fill_null(-1).to_numpy()
    chosen = (samples.patient == samples.patient[-1]) & (stay == stay[-1]) & (samples.lengths > 0)
    if not repeats or chosen.sum() < 2:
        return None
    hours = (samples.prediction_time[chosen] - samples.prediction_time[-1]) / HOUR
    return Course(hours.tolist(), run.risks(samples[chosen]).tolist())
