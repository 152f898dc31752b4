"""The step that reads a source's parts and groups their rows by patient.

On Dataflow the rows cross Beam's shuffle. Beam's local runner keeps a shuffle in memory, so there the rows are spilled
to disk and only their places cross. Both read with `part_rows`, and both give the same shards.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsIter, AsSingleton, TaggedOutput

from beam_jobs.engine.shuffle import PackedRows
from beam_jobs.engine.spill import BucketSizes, Spill, Store, Stretch, gathered, merged, plan_shards
from beam_jobs.engine.steps import Workers, count
from beam_jobs.engine.threads import ordered_map
from beam_jobs.extraction import part_rows, read_part
from beam_jobs.plan import Plan
from beam_jobs.settings import Settings
from beam_jobs.sources.base import Part
from beam_jobs.tally import Tally
from tfrecords_spec.coded import CodedRows

_SHARDS_PER_GROUP = 12  # enough to keep the local runner's threads busy

ShardGroup = tuple[int, list[tuple[int, list[Stretch]]]]
"""How many shards there are in all, and some of them with their numbers."""


def group_patients(plan: beam.PCollection, workers: Workers) -> tuple[beam.PCollection, beam.PCollection]:
    """From the one Plan, to ShardGroups and to the one Tally of the whole source."""
    parts = workers.spread(plan | "Divide tables" >> workers.step(_parts), "Spread parts")
    if workers.store:
        read = parts | "Read and spill" >> workers.step(_spill, workers.store).with_outputs("tally", main="spills")
        groups = plan | "Plan shards" >> workers.step(_groups_of_spills, AsIter(read.spills))
    else:
        read = parts | "Read tables" >> workers.step(_pack).with_outputs("tally", "sizes", main="rows")
        shards = plan | "Plan shards" >> workers.step(_shard_buckets, AsIter(read.sizes))
        groups = (
            read.rows
            | "Spread rows" >> beam.Reshuffle()  # A gzipped table has one reader. From here on it has many workers.
            | "Divide by shard" >> workers.step(PackedRows.by_shard, AsSingleton(shards))
            | "Group patients" >> beam.GroupByKey()
            | "Collect shards" >> workers.step(_group_of_one, AsSingleton(shards))
        )
    return groups, plan | "Total the tallies" >> workers.step(_checked_total, AsIter(read.tally))


def _parts(plan: Plan) -> list[tuple[Part, Settings]]:
    return [(part, plan.request.settings) for part in plan.parts]


def _spill(given: tuple[Part, Settings], store: Store) -> Iterator[Any]:
    read = read_part(*given, store)
    yield from read.spills
    yield _counted(read.tally)


def _groups_of_spills(_: Plan, spills: Iterable[Spill]) -> Iterator[ShardGroup]:
    shards = list(enumerate(plan_shards(list(spills))))
    for first in range(0, len(shards), _SHARDS_PER_GROUP):
        yield len(shards), shards[first : first + _SHARDS_PER_GROUP]


def _pack(given: tuple[Part, Settings]) -> Iterator[Any]:
    def packed(batches: list[CodedRows]) -> tuple[PackedRows, BucketSizes]:
        rows = merged(batches)
        return PackedRows.of(rows), BucketSizes.of(rows)

    tally, total = Tally(), BucketSizes.total([])
    for rows, sizes in ordered_map(packed, gathered(part_rows(*given, tally)), threads=1):
        total = BucketSizes.total([total, sizes])
        yield rows
    yield TaggedOutput("sizes", total)
    yield _counted(tally)


def _shard_buckets(_: Plan, sizes: Iterable[BucketSizes]) -> list[list[range]]:
    return [BucketSizes.total(sizes).shards()]


def _group_of_one(shard: tuple[int, Iterable[PackedRows]], shards: list[range]) -> list[ShardGroup]:
    number, stretches = shard
    return [(len(shards), [(number, list(stretches))])]


def _counted(tally: Tally) -> TaggedOutput:
    count({f"{table} rows read": rows for table, rows in tally.read.items()})
    count({f"{table} dropped: {rule}": rows for (table, rule), rows in tally.dropped.items()})
    return TaggedOutput("tally", tally)


def _checked_total(_: Plan, tallies: Iterable[Tally]) -> list[Tally]:
    total = Tally.total(tallies)
    total.check()
    return [total]
