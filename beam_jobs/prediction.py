"""A source's patients for `predict` and `explain`: the readers and tasks of `preprocess`, with no lake and no Beam."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa

from beam_jobs.engine.spill import nameless_files, plan_shards
from beam_jobs.extraction import patients, read_part
from beam_jobs.patient import Patient
from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.sources.given import label_table
from beam_jobs.tables import table_files
from beam_jobs.tally import UNREADABLE, Tally
from beam_jobs.tasks import LABELS, TASKS
from hetev_core.errors import DataError
from hetev_core.tasks import Task
from tfrecords_spec.blocks import Block, at_times
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.manifest import SAMPLE_SCHEMA
from tfrecords_spec.timeline import Timeline, Timelines

SAMPLES = pa.schema([SAMPLE_SCHEMA.field(name) for name in ("subject_id", "prediction_time", "boolean_value")])
_LOGGER = logging.getLogger(__name__)


def read_patients(
    source: str,
    task: str,
    settings: Mapping[str, Any],
    *,
    at: str | None = None,
    subject: int | None = None,
    date_order: str | None = None,
    max_unreadable: float | None = None,
    say: Callable[[str], object] = _LOGGER.warning,
) -> Iterator[tuple[Timeline, pa.Table]]:
    """Each patient who has samples, with the samples in time order (SAMPLES; boolean_value is null where unknown).

    `settings` is the manifest's `events.settings`. Prediction times are those of the file `at`, or else the task's
    own. Where the task's depend on the outcome, or the source cannot give them, it is each patient's latest record.
    Patients come in no useful order. Memory is bounded: rows wait in nameless temporary files.
    """
    # The order of day and month belongs to the files that the model learned from, not to these.
    given = {**settings, "date_order": date_order}
    if max_unreadable is not None:
        given["max_unreadable_percent"] = max_unreadable
    chosen = msgspec.convert(given, Settings)
    opened = open_source(source, chosen)
    tables = [*([label_table(table_files(at), labelled=False)] if at else []), *opened.tables()]
    for table in tables:
        table.check(chosen)
    timed = LABELS if at else task if task in opened.tasks and not TASKS[task].retrospective else None
    if timed is None:
        say(f"These records give no prediction times for {task}, so each patient's latest record is used. See --at.")
    with nameless_files() as store:
        read = [read_part(part, chosen, store, subject) for table in tables for part in table.parts()]
        tally = Tally.total(part.tally for part in read)
        tally.check()
        for remark in _left_out(tally):
            say(remark)
        shards = plan_shards([spill for part in read for spill in part.spills])
        if subject is not None and not shards:
            raise DataError(f"{source} has no records of subject {subject}.")
        for shard in shards:
            for patient in patients(opened, shard):
                if samples := _samples(patient, timed, at):
                    times, labels = zip(*samples, strict=True)
                    subjects = [patient.timeline.subject_id] * len(times)
                    yield patient.timeline, pa.table([subjects, list(times), list(labels)], schema=SAMPLES)


def read_blocks(
    source: Any,
    task: Task | None,
    settings: Mapping[str, Any],
    *,
    at: Any = None,
    labelled: bool = False,
    subject: int | str | None = None,
    reading: Any = None,
    say: Callable[[str], object] = _LOGGER.warning,
) -> Iterator[Block]:
    """A source's patients with their samples, in blocks."""
    name = "labels" if task is None else task.name.removesuffix("-paper")
    patients = read_patients(
        str(source),
        name,
        settings,
        at=at and str(at),
        subject=None if subject is None else int(subject),
        date_order=getattr(reading, "date_order", None),
        say=say,
    )
    while some := list(islice(patients, 1000)):
        timelines = Timelines.of([timeline for timeline, _ in some])
        yield at_times(timelines, pa.concat_tables(samples for _, samples in some))


def code_descriptions(source: str, codes: Iterable[str]) -> dict[str, str]:
    """Each code's name in words, as in a lake's codes table."""
    codes = list(codes)
    described = open_source(source, Settings()).describe(codes)
    return {code: description for code, (_, description) in zip(codes, described, strict=True)}


def _samples(patient: Patient, task: str | None, at: str | None) -> list[tuple[int, bool | None]]:
    if task is None:
        return [(int(time), None) for time in patient.timeline.time[-1:]]
    candidates = list(TASKS[task].candidates(patient))
    samples = [(time, label) for time, label, criteria in candidates if all(criteria.values())]
    if at and len(samples) < len(candidates):
        raise DataError(f"{at} names subject {patient.timeline.subject_id}, of whom the source has no records.")
    return samples


def _left_out(tally: Tally) -> Iterator[str]:
    """The rows that the user might have meant to be read."""
    if count := sum(rows for (_, rule), rows in tally.dropped.items() if rule == UNREADABLE):
        listed = "".join(f"\n  {row.file}, row {row.row}: {row.cause}" for row in tally.unreadable[:5])
        yield f"Unreadable rows left out: {count:,}.{listed}"
    if count := tally.dropped["events", NO_TIME]:
        yield f"Rows left out for having no time: {count:,}."
