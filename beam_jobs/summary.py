"""The events section of the manifest, from what the two stages report."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
import pyarrow as pa

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.shards import Counts, ShardWritten
from beam_jobs.plan import Plan
from beam_jobs.tally import Tally
from beam_jobs.tasks import LABELS, TASKS
from hetev_core.cohorts import CohortStep, SplitSummary, TaskSummary
from hetev_core.errors import DataError
from tfrecords_spec.manifest import CODE_SCHEMA, Events, SourceSummary
from tfrecords_spec.splits import SPLITS


def summarise(plan: Plan, draft: Draft, tallies: Sequence[Tally], shards: Sequence[ShardWritten]) -> Events:
    shards = sorted(shards, key=lambda shard: shard.number)
    tally, counts = Tally.total(tallies), Counts()
    for shard in shards:
        counts.add(shard.counts)
    tally.dropped["all tables", "event after an admission ended in death"] = counts.events_after_death
    tasks = _tasks(plan, counts)

    codes = sorted(counts.codes)
    described = plan.source.describe(codes)
    rows = [
        {"code": code, "source": kind, "description": name} for code, (kind, name) in zip(codes, described, strict=True)
    ]
    by_kind = defaultdict(list)
    for row in sorted(rows, key=lambda row: -counts.codes[row["code"]]):
        by_kind[row["source"]].append(row)
    sources = {
        kind: SourceSummary(
            len(found), sum(counts.codes[row["code"]] for row in found), [row["description"] for row in found[:2]]
        )
        for kind, found in by_kind.items()
    }
    return Events(
        layout=plan.source.layout,
        settings=msgspec.to_builtins(plan.request.settings),
        fingerprint=hashlib.sha256(b"".join(shard.digest for shard in shards)).hexdigest()[:16],
        shards=[shard.files for shard in shards],
        codes=draft.store_table("codes.parquet", pa.Table.from_pylist(rows, CODE_SCHEMA)),
        tasks=tasks,
        rows_read=dict(sorted(tally.read.items())),
        rows_dropped=tally.dropped_by_table(),
        patients=counts.patients,
        sources=dict(sorted(sources.items(), key=lambda item: -item[1].events)),
        unreadable=tally.unreadable,
        empty_tasks={name: _why_empty(counts.flows[name]) for name in plan.tasks if name not in tasks},
    )


def _tasks(plan: Plan, counts: Counts) -> dict[str, TaskSummary]:
    """Those with samples. It is an error if one that was asked for by name has none, or if all have none."""
    filled = [name for name in plan.tasks if any(counts.splits[name, split] for split in SPLITS)]
    needed = {*plan.request.tasks, LABELS} if filled else plan.tasks
    if empty := [name for name in plan.tasks if name in needed and name not in filled]:
        raise DataError(
            " ".join(f"The task {name} has no samples: {_why_empty(counts.flows[name])}." for name in empty)
        )
    return {
        name: TaskSummary(
            TASKS[name].description,
            TASKS[name].retrospective,
            [CohortStep(*step) for step in counts.flows[name].items()],
            {split: _split_summary(counts.splits[name, split]) for split in SPLITS},
        )
        for name in filled
    }


def _why_empty(flow: Counter[str]) -> str:
    if not flow:
        return "there are no records of the kind that it needs"
    first, count = next(iter(flow.items()))
    return f"of {count:,} {first}, none is left at the step '{next(step for step in flow if not flow[step])}'"


def _split_summary(totals: Counter[str]) -> SplitSummary:
    hours = totals["span_seconds"] / 3600 / max(totals["samples"], 1)
    return SplitSummary(totals["patients"], totals["samples"], totals["positives"], totals["events"], hours)
