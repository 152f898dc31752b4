"""The Beam pipeline that writes a lake's events. Rows move through files; only references cross Beam's shuffle."""

from collections.abc import Iterator
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.runners import Runner
from beam_jobs.engine.shards import ShardWritten, write_shard
from beam_jobs.engine.spill import Stretch, plan_shards, store_in
from beam_jobs.engine.threads import ordered_map
from beam_jobs.extraction import PartRead, read_part
from beam_jobs.files import is_url
from beam_jobs.plan import Plan, Request, make_plan
from beam_jobs.summary import summarise
from beam_jobs.tally import Tally
from hetev_core import progress

_SHARDS_PER_ELEMENT = 12  # enough to keep one worker's threads busy

ShardGroup = tuple[Tally, int, list[tuple[int, list[Stretch]]]]
"""The whole source's tally and number of shards, and some shards with their numbers."""


def preprocess(request: Request, lake: str, runner: Runner | None = None) -> None:
    runner = runner or Runner()
    runner.check(lake, *request.paths)
    offline = runner.dry_run and any(map(is_url, request.paths))
    if runner.name == "local" and not offline:
        runner.run(lake, "events", partial(_build, make_plan(request)))
        return
    if not offline:
        make_plan(request)  # Mistakes show here, and not minutes later in a worker's log.
    runner.run(lake, "events", partial(_build, request))


def _build(start: Request | Plan, pipeline: beam.Pipeline, draft: Draft) -> None:
    plan = pipeline | "Start" >> beam.Create([start], reshuffle=False) | "List tables" >> beam.Map(_planned)
    read = (
        plan
        | "Divide tables" >> beam.FlatMap(_parts)
        | "Spread parts" >> beam.Reshuffle()
        | "Read and spill" >> beam.MapTuple(read_part, store=partial(store_in, draft.scratch))
    )
    shards = (
        plan
        | "Plan shards" >> beam.FlatMap(_shard_groups, AsList(read))
        | "Spread shards" >> beam.Reshuffle()
        | "Sort and write" >> beam.FlatMap(_write_shards, AsSingleton(plan), draft)
    )
    plan | "Summarise" >> beam.Map(_finish, draft, AsList(read), AsList(shards))


def _planned(start: Request | Plan) -> Plan:
    """For Dataflow the files are listed by a worker, since their names could outgrow a job request."""
    return start if isinstance(start, Plan) else make_plan(start)


def _parts(plan: Plan) -> list:
    return [(part, plan.request.settings) for part in plan.parts]


def _shard_groups(_: Plan, read: list[PartRead]) -> Iterator[ShardGroup]:
    tally = Tally.total(part.tally for part in read)
    tally.check()
    shards = list(enumerate(plan_shards([spill for part in read for spill in part.spills])))
    for first in range(0, len(shards), _SHARDS_PER_ELEMENT):
        yield tally, len(shards), shards[first : first + _SHARDS_PER_ELEMENT]


def _write_shards(group: ShardGroup, plan: Plan, draft: Draft) -> Iterator[ShardWritten]:
    tally, total, shards = group
    for written in ordered_map(lambda shard: write_shard(plan, tally, draft, *shard), shards):
        progress.advance("Writing timelines", 1 / total)
        yield written


def _finish(plan: Plan, draft: Draft, read: list[PartRead], shards: list[ShardWritten]) -> None:
    draft.finish(summarise(plan, draft, Tally.total(part.tally for part in read), shards))
