"""Writing one shard of the lake: its patients' timelines and stays, and their samples for every task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.spill import Stretch
from beam_jobs.extraction import read_shard
from beam_jobs.plan import Plan
from beam_jobs.sources.given import given_splits, given_times
from beam_jobs.tally import Tally
from beam_jobs.tasks import given_samples, task_samples
from beam_jobs.tasks.storing import TaskCounts, stored_ids, stored_samples
from tfrecords_spec.manifest import EventShard
from tfrecords_spec.records import encode_timelines
from tfrecords_spec.splits import DEFAULT_SHARES, splits_of


@dataclass(frozen=True)
class ShardWritten:
    number: int
    files: EventShard
    digest: int  # the sum of its records' checksums
    patients: int
    dropped: Counter[str]  # events, by rule
    codes: Counter[str]
    tasks: dict[str, TaskCounts]


def write_shard(plan: Plan, tally: Tally, draft: Draft, number: int, stretches: Sequence[Stretch]) -> ShardWritten:
    """`tally` is that of the whole source."""
    shard = read_shard(plan.source, plan.request.settings, stretches)
    timelines = shard.histories.timelines
    if plan.splits_given:
        split = given_splits(shard.facts, timelines.subject_id)
    else:
        split = splits_of(timelines.subject_id, plan.request.settings.split or DEFAULT_SHARES)
    histories = replace(shard.histories, split=split)

    context = plan.source.context(plan.request.settings, tally)
    cohorts = {name: given_samples(histories, given_times(shard.facts, name), name) for name in plan.request.labels}
    cohorts |= {task.name: task_samples(histories, task, context) for task in plan.tasks}
    samples, counts = stored_samples(histories, cohorts, text_ids=tally.text_ids)

    checksums = []

    def records() -> Iterator[bytes]:
        for chunk, checksum in encode_timelines(timelines, text_ids=tally.text_ids):
            checksums.append(checksum)
            yield chunk

    tables = histories.to_tables(stored_ids(timelines, text_ids=tally.text_ids))
    files = EventShard(
        timelines=draft.store(f"timelines-{number:05}.tfrecord", records()),
        samples=draft.store_table(f"samples-{number:05}.parquet", samples),
        tables={name: draft.store_table(f"{name}-{number:05}.parquet", table) for name, table in tables.items()},
    )
    return ShardWritten(
        number=number,
        files=files,
        digest=sum(checksums),
        patients=len(timelines.subject_id.unique()),
        dropped=shard.dropped,
        codes=_code_counts(timelines.code, timelines.strings),
        tasks=counts,
    )


def _code_counts(code: np.ndarray, strings: pa.StringArray) -> Counter[str]:
    frequency = np.bincount(code)
    used = np.flatnonzero(frequency)
    return Counter(dict(zip(strings.take(used).to_pylist(), frequency[used].tolist(), strict=True)))
