"""The events section of the manifest, from what the two stages report."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
import pyarrow as pa

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.shards import ShardWritten
from beam_jobs.plan import Plan
from beam_jobs.tally import Tally
from beam_jobs.tasks import check_codes
from beam_jobs.tasks.storing import TaskCounts, lake_fingerprint, summarise_tasks
from tfrecords_spec.manifest import CODE_SCHEMA, Events, SourceSummary


def summarise(plan: Plan, draft: Draft, tally: Tally, shards: Sequence[ShardWritten]) -> Events:
    shards = sorted(shards, key=lambda shard: shard.number)
    for shard in shards:
        tally.dropped.update({("all tables", rule): count for rule, count in shard.dropped.items()})
    digest = sum(shard.digest for shard in shards) % 2**53  # Readers of JSON lose the digits of larger numbers.

    frequency = Counter[str]()
    for shard in shards:
        frequency.update(shard.codes)
    codes = sorted(frequency)
    context = plan.source.context(plan.request.settings, tally)
    unused_concept_codes = context.concepts.check(codes)
    for task in plan.tasks:
        if task.name in plan.request.needed_tasks:
            check_codes(task, codes, context)

    definitions = dict.fromkeys(plan.request.labels) | {task.name: task for task in plan.tasks}
    counts = {name: TaskCounts.total(shard.tasks[name] for shard in shards) for name in definitions}
    tasks, empty_tasks = summarise_tasks(definitions, counts, plan.request.needed_tasks, digest)

    rows = [
        {"code": code, "source": kind, "description": name}
        for code, (kind, name) in zip(codes, plan.source.describe(codes), strict=True)
    ]
    return Events(
        layout=plan.source.layout,
        settings=msgspec.to_builtins(plan.request.settings),
        fingerprint=lake_fingerprint(tasks),
        shards=[shard.files for shard in shards],
        codes=draft.store_table("codes.parquet", pa.Table.from_pylist(rows, CODE_SCHEMA)),
        tasks=tasks,
        rows_read=dict(sorted(tally.read.items())),
        rows_dropped=tally.dropped_by_table(),
        patients=sum(shard.patients for shard in shards),
        sources=_sources(rows, frequency),
        unreadable=tally.unreadable,
        empty_tasks=empty_tasks,
        traits=plan.source.traits,
        text_ids=tally.text_ids,
        records_end=tally.records_end,
        zones=tally.zones,
        timelines_digest=digest,
        missing_tables=plan.source.missing_tables(),
        unused_concept_codes=unused_concept_codes,
        understanding=plan.source.understanding(),
    )


def _sources(codes: list[dict[str, str]], frequency: Counter[str]) -> dict[str, SourceSummary]:
    """By kind of record, the largest first."""
    by_kind = defaultdict(list)
    for row in sorted(codes, key=lambda row: -frequency[row["code"]]):
        by_kind[row["source"]].append(row)
    sources = {
        kind: SourceSummary(
            types=len(rows),
            events=sum(frequency[row["code"]] for row in rows),
            examples=[row["description"] for row in rows[:2]],
        )
        for kind, rows in by_kind.items()
    }
    return dict(sorted(sources.items(), key=lambda item: -item[1].events))
