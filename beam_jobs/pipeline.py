"""The Beam transforms that write a lake's events."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsIter, AsSingleton

from beam_jobs.engine.grouping import ShardGroup, group_patients
from beam_jobs.engine.publishing import Draft
from beam_jobs.engine.runners import Runner
from beam_jobs.engine.shards import ShardWritten, write_shard
from beam_jobs.engine.steps import Section, Workers, count
from beam_jobs.engine.threads import ordered_map
from beam_jobs.files import is_url
from beam_jobs.plan import Plan, Request, make_plan
from beam_jobs.summary import summarise
from beam_jobs.tally import Tally
from hetev_core import progress
from tfrecords_spec.manifest import Events


def events_section(request: Request, runner: Runner) -> Section:
    """Reads the tables' headers first, so that mistakes show here and not minutes later in a worker's log."""
    offline = runner.dry_run and any(map(is_url, request.paths))
    plan = None if offline else make_plan(request)
    # For Dataflow a worker lists the files again, since their names could outgrow a job request.
    start = plan if plan and runner.name == "local" else request
    return Section("events", request, request.paths, partial(_transforms, start))


def _transforms(given: Request | Plan, start: beam.PCollection, workers: Workers, draft: Draft) -> beam.PCollection:
    plan = start | "List tables" >> workers.step(_planned, given)
    groups, tally = group_patients(plan, workers)
    shards = groups | "Sort and write" >> workers.step(_write_shards, AsSingleton(plan), AsSingleton(tally), draft)
    return plan | "Summarise events" >> workers.step(_summary, draft, AsSingleton(tally), AsIter(shards))


def _planned(_: object, given: Request | Plan) -> list[Plan]:
    return [given if isinstance(given, Plan) else make_plan(given)]


def _write_shards(group: ShardGroup, plan: Plan, tally: Tally, draft: Draft) -> Iterator[ShardWritten]:
    total, shards = group
    for written in ordered_map(lambda shard: write_shard(plan, tally, draft, *shard), shards):
        progress.advance("Writing timelines", 1 / total)
        count({"patients written": written.patients})
        count({f"dropped: {rule}": events for rule, events in written.dropped.items()})
        yield written


def _summary(plan: Plan, draft: Draft, tally: Tally, shards: Iterable[ShardWritten]) -> list[Events]:
    return [summarise(plan, draft, deepcopy(tally), list(shards))]  # It adds to the tally, which Beam may reuse.
