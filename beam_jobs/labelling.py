"""Adding tasks to a lake. They are made from its stored histories, and only its files of samples are written anew."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from beam_jobs.engine.publishing import Draft, publishing_section
from beam_jobs.engine.threads import ordered_map
from beam_jobs.facts import FACT
from beam_jobs.files import open_lake
from beam_jobs.settings import Settings
from beam_jobs.sources.base import check_tables
from beam_jobs.sources.given import given_times, label_table
from beam_jobs.tables import table_files
from beam_jobs.tally import Tally
from beam_jobs.tasks import Context, GivenTimes, check_codes, check_supported, given_samples, task_samples
from beam_jobs.tasks.labels import ALL_ROWS
from beam_jobs.tasks.storing import TaskCounts, lake_fingerprint, stored_samples, summarise_tasks
from hetev_core import progress
from hetev_core.tables import Reading, TableOrPath, table_path
from hetev_core.tasks import Task
from tfrecords_spec.blocks import Block, block
from tfrecords_spec.coded import CodedRows
from tfrecords_spec.lake import Lake
from tfrecords_spec.manifest import Events, EventShard


def add_tasks(path: str, tasks: Sequence[Task], labels: Mapping[str, str], reading: Reading) -> None:
    """Adds the tasks, and the label sets in those tables, in place of any of the same names."""
    open_lake(path).require_histories()
    with publishing_section(path, "events") as draft:
        lake = open_lake(path)  # again, now that no other command can replace it
        check_supported(tasks, lake.events.layout, lake.events.traits)
        codes = lake.table(lake.events.codes)["code"].to_pylist()
        for task in tasks:
            check_codes(task, codes, _context(lake))
        given, tally = _read_labels(labels, reading, lake.events)

        def label_shard(numbered: tuple[int, EventShard]) -> tuple[EventShard, dict[str, TaskCounts]]:
            return _label_shard(lake, draft, *numbered, tasks, given)

        shards = lake.events.shards
        labelled = list(progress.track(ordered_map(label_shard, enumerate(shards)), "Labelling", len(shards)))
        definitions = dict.fromkeys(labels) | {task.name: task for task in tasks}
        counts = {name: TaskCounts.total(counts[name] for _, counts in labelled) for name in definitions}
        for name, times in given.items():
            counts[name].flow[ALL_ROWS] = len(times.time)  # with those of subjects whom no shard has
        added, _ = summarise_tasks(definitions, counts, definitions, lake.events.timelines_digest)

        # What was just added becomes the default for training.
        all_tasks = added | {name: task for name, task in lake.events.tasks.items() if name not in added}
        events = replace(
            lake.events,
            shards=[shard for shard, _ in labelled],
            tasks=all_tasks,
            fingerprint=lake_fingerprint(all_tasks),
            empty_tasks={name: reason for name, reason in lake.events.empty_tasks.items() if name not in added},
        )
        draft.finish(_with_tally(events, tally))


def labelled_blocks(lake: Lake, labels: TableOrPath, reading: Reading) -> Iterator[Block]:
    """The lake's patients with the samples of a table of labels, as `add_tasks` would store them. Writes nothing."""
    with table_path(labels, "labels") as path:
        given, _ = _read_labels({"labels": path}, reading, lake.events)
    for shard in lake.events.shards:
        histories = lake.histories(shard)
        found = given_samples(histories, given["labels"], "labels")
        if len(found):
            yield block(histories.timelines, found.to_table(histories))


def _context(lake: Lake) -> Context:
    return Context(lake.events.traits, lake.events.records_end, lake.concepts)


def _read_labels(labels: Mapping[str, str], reading: Reading, events: Events) -> tuple[dict[str, GivenTimes], Tally]:
    settings, tally = Settings(reading=reading), Tally(zones=dict(events.zones))
    tables = [label_table(name, table_files(path)) for name, path in labels.items()]
    check_tables(tables, settings)
    parts = [part for table in tables for part in table.parts()]
    batches = [facts for part in parts for rows in part.read(settings, tally) for facts in rows.facts]
    tally.check()
    facts = CodedRows.concat([CodedRows.empty(FACT), *batches])
    return {name: given_times(facts, name) for name in labels}, tally


def _label_shard(
    lake: Lake, draft: Draft, number: int, shard: EventShard, tasks: Sequence[Task], given: Mapping[str, GivenTimes]
) -> tuple[EventShard, dict[str, TaskCounts]]:
    events, histories = lake.events, lake.histories(shard)
    context = _context(lake)
    cohorts = {name: given_samples(histories, times, name) for name, times in given.items()}
    cohorts |= {task.name: task_samples(histories, task, context) for task in tasks}
    added, counts = stored_samples(histories, cohorts, text_ids=events.text_ids)
    earlier = lake.table(shard.samples)
    kept = earlier.filter(pc.invert(pc.is_in(earlier["task"], pa.array(list(cohorts)))))
    samples = draft.store_table(f"samples-{number:05}.parquet", pa.concat_tables([kept, added]))
    return replace(shard, samples=samples), counts


def _with_tally(events: Events, tally: Tally) -> Events:
    """With the account of the label tables' rows."""
    dropped = {table: rules for table, rules in events.rows_dropped.items() if table not in tally.read}
    return replace(
        events,
        rows_read=events.rows_read | tally.read,
        rows_dropped=dropped | tally.dropped_by_table(),
        unreadable=sorted({*events.unreadable, *tally.unreadable}),
    )
