"""A source's patients for `predict`, `evaluate` and `explain`: the readers and tasks of `preprocess`, with no lake."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from beam_jobs.engine.spill import Store, Stretch, nameless_files, plan_shards
from beam_jobs.extraction import Shard, read_part, read_shard
from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.sources.base import Source, Table, check_tables
from beam_jobs.sources.given import given_times, label_table
from beam_jobs.tables import table_files
from beam_jobs.tally import Tally
from beam_jobs.tasks import Candidates, check_supported, given_samples, task_samples, why_no_times
from beam_jobs.tasks.labels import given_candidates
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.tables import Reading, TableOrPath, table_path
from hetev_core.task_files import built_in_names, built_in_task
from hetev_core.tasks import Task
from tfrecords_spec.blocks import Block, block, patient_by_patient
from tfrecords_spec.coded import MISSING
from tfrecords_spec.concepts import ConceptRow
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.histories import Histories
from tfrecords_spec.ids import plain_numbers
from tfrecords_spec.manifest import Traits
from tfrecords_spec.remarks import UNREADABLE
from tfrecords_spec.timeline import Timeline

_LOGGER = logging.getLogger(__name__)


def read_blocks(
    source: TableOrPath,
    task: Task | None,
    settings: Mapping[str, Any],
    *,
    at: TableOrPath | None = None,
    labelled: bool = False,
    subject: int | str | None = None,
    reading: Reading | None = None,
    concepts: Sequence[ConceptRow] | None = None,
    on_open: Callable[[Source], object] = lambda source: None,
    say: Callable[[str], object] = _LOGGER.warning,
) -> Iterator[Block]:
    """A source's patients with their samples, in blocks of bounded size. Rows wait in nameless temporary files.

    Args:
        source: raw records in any layout, or an event table in memory.
        task: the definition of the run's task; None for a run on the user's own labels.
        settings: those of the run's lake.
        at: a table of subject_id and prediction_time, which replace the task's times. Where there is none and the
            task's times lie in the future or cannot be had from the source, each patient's latest record is used.
        labelled: for judging a run. Only samples with known labels are given: those of `at`, which then needs
            boolean_value, or else the task's own, even where those are anchored on the future.
        subject: only this patient.
        reading: how the source's tables are written, which need not be as the lake's were.
        concepts: the user's codes for this source, in place of the lake's.
        on_open: is given the source once its layout is known.
        say: is told what was left out.
    """
    chosen = msgspec.structs.replace(msgspec.convert(settings, Settings), reading=reading or Reading(), for_run=True)
    if concepts is not None:
        chosen = msgspec.structs.replace(chosen, concepts=tuple(concepts))
    given = "labels" if labelled else "prediction times"
    with (
        table_path(source, "events") as path,
        nullcontext() if at is None else table_path(at, given) as at_path,
        nameless_files() as store,
    ):
        opened = open_source(path, chosen)
        on_open(opened)
        tables = opened.tables()
        if at_path:
            tables.insert(0, label_table(given, table_files(at_path), labelled=labelled))
        check_tables(tables, chosen)
        task = None if at_path else _usable_task(task, opened, labelled, say)

        tally, shards = _spilled(tables, chosen, store, None if subject is None else str(subject))
        for remark in _rows_left_out(tally):
            say(remark)
        if subject is not None and not shards:
            raise DataError(f"{path} has no records of subject {subject}.")

        context = opened.context(chosen, tally)
        flow, without_samples = Counter[str](), 0
        for stretches in shards:
            shard = read_shard(opened, chosen, stretches)
            if at_path:
                found = _at_given_times(shard, given, at_path, labelled)
            elif task:
                found = task_samples(shard.histories, task, context)
            else:
                found = _at_latest_records(shard)
            if labelled:
                found.keep_labelled()
            flow.update(found.flow)
            timelines, samples = block(shard.histories.timelines, found.to_table(shard.histories))
            without_samples += len(shard.histories.timelines.subject_id.unique()) - len(timelines.subject_id.unique())
            del shard, found  # The caller needs the memory.
            if len(samples):
                yield timelines, samples
        if without_samples:
            say(_patients_left_out(without_samples, flow, at_path))


def read_patients(
    source: TableOrPath,
    task: str,
    settings: Mapping[str, Any],
    *,
    at: TableOrPath | None = None,
    subject: int | str | None = None,
    date_order: str | None = None,
    max_unreadable: float | None = None,
    say: Callable[[str], object] = _LOGGER.warning,
) -> Iterator[tuple[Timeline, pa.Table]]:
    """`read_blocks` one patient at a time, for a built-in task by its name.

    The samples have subject_id, prediction_time and boolean_value, which is null where unknown.
    """
    reading = Reading(date_order) if max_unreadable is None else Reading(date_order, max_unreadable)
    definition = built_in_task(task) if task in built_in_names() or task.startswith("abnormal-") else None
    for found in read_blocks(source, definition, settings, at=at, subject=subject, reading=reading, say=say):
        text_ids = plain_numbers(found[0].subject_id).null_count > 0
        for timeline, samples in patient_by_patient([found], text_ids=text_ids):
            yield timeline, samples.select(["subject_id", "prediction_time", "boolean_value"])


def read_histories(source: str, settings: Settings) -> Iterator[Histories]:
    """A source's patients with their stays, a shard at a time, as a lake would hold them."""
    opened = open_source(source, settings)
    tables = opened.tables()
    check_tables(tables, settings)
    with nameless_files() as store:
        for stretches in _spilled(tables, settings, store, None)[1]:
            yield read_shard(opened, settings, stretches).histories


def source_traits(source: TableOrPath, reading: Reading | None = None) -> Traits:
    """What kind of records a source has, such as whether its dates are real."""
    with table_path(source, "events") as path:
        return open_source(path, Settings(reading=reading or Reading())).traits


def _spilled(
    tables: Sequence[Table], settings: Settings, store: Store, subject: str | None
) -> tuple[Tally, list[list[Stretch]]]:
    """Reads the tables, and returns the account of their rows and the shards."""
    with progress.step("Reading the records"):
        read = [read_part(part, settings, store, subject) for table in tables for part in table.parts()]
    tally = Tally.total(part.tally for part in read)
    tally.check()
    return tally, plan_shards([spill for part in read for spill in part.spills])


def _usable_task(task: Task | None, source: Source, labelled: bool, say: Callable[[str], object]) -> Task | None:
    """The task if its own prediction times are to be used, and None for each patient's latest record."""
    if labelled:
        if task is None:
            raise DataError("The run learned from labels that were given to it, so these records need --labels FILE.")
        check_supported([task], source.layout, source.traits)
        return task
    if task is None:
        cause = "The run's prediction times were given with its labels"
    elif task.retrospective:
        cause = f"The prediction times of {task.name} are counted back from the future"
    elif why_no_times(task, source.traits):
        cause = f"These records give no prediction times for {task.name}"
    else:
        return task
    say(f"{cause}, so each patient's latest record is used. See --at.")
    return None


def _at_given_times(shard: Shard, name: str, path: str, labelled: bool) -> Candidates:
    given = given_times(shard.facts, name)
    if labelled:
        return given_samples(shard.histories, given, name)
    found = given_candidates(shard.histories, given)
    if (found.patient < 0).any():
        absent = given.subject_id[found.patient.argmin()]
        raise DataError(f"{path} names subject {absent}, of whom the source has no records.")
    return found


def _at_latest_records(shard: Shard) -> Candidates:
    latest = shard.histories.last_known
    patient = np.arange(len(latest))
    found = Candidates.of(patient, shard.histories.admissions.last_begun(patient, latest), latest)
    found.count("patients")
    found.keep("with an event that has a time", latest != MISSING)
    return found


def _rows_left_out(tally: Tally) -> Iterator[str]:
    """The rows that the user might have meant to be read."""
    if count := sum(rows for (_, rule), rows in tally.dropped.items() if rule == UNREADABLE):
        listed = "".join(f"\n  {row.file}, row {row.row}: {row.cause}" for row in tally.unreadable[:5])
        yield f"Unreadable rows left out: {count:,}.{listed}"
    if count := tally.dropped["events", NO_TIME]:
        yield f"Rows left out for having no time: {count:,}."


def _patients_left_out(count: int, flow: Counter[str], at_path: str | None) -> str:
    said = f"Patients not scored, for having no prediction time{f' in {at_path}' if at_path else ''}: {count:,}."
    lost = [
        f"{before - after:,} at the step '{step}'"
        for (_, before), (step, after) in pairwise(flow.items())
        if after < before
    ]
    if not lost:
        return said
    first, total = next(iter(flow.items()))
    return f"{said} Of {total:,} {first}, these fall out: {'; '.join(lost)}."
