"""What a pipeline is made of: sections of the lake, steps that can run anywhere, and the step that publishes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.pvalue import AsSingleton

from beam_jobs import files
from beam_jobs.cloud import Access, CloudError, set_access
from beam_jobs.engine.publishing import Build, Draft, check_ownership, publish
from beam_jobs.engine.spill import Store
from hetev_core.errors import DataError

FAILURE = "failure.txt"
"""In a build's staging folder: a worker's DataError, for the command to show."""


@dataclass(frozen=True)
class Workers:
    """Where a build's steps run: in this process, which has a `store` to spill to, or on Dataflow's machines."""

    build: Build
    store: Store | None = None
    access: Access | None = None  # of Dataflow's machines

    def step(self, function: Callable[..., Iterable[Any]], *arguments: Any) -> beam.ParDo:
        """Like beam.FlatMap. The arguments follow the element, and may be side inputs."""
        return beam.ParDo(_Step(function, self.build, self.access), *arguments)

    def spread(self, elements: beam.PCollection, label: str) -> beam.PCollection:
        """Lets Dataflow give the elements to different machines."""
        return elements if self.store else elements | label >> beam.Reshuffle()


@dataclass(frozen=True)
class Section:
    """How to write one section of the manifest."""

    name: str
    request: object  # all that the user chose. Its repr tells whether a running job is the one asked for
    paths: Sequence[str]  # of what it reads
    transforms: Callable[[beam.PCollection, Workers, Draft], beam.PCollection]
    """From one meaningless element to the section's content. Adding them reads no file, as a dry run is offline."""


def add_sections(pipeline: beam.Pipeline, sections: Sequence[Section], workers: Workers) -> None:
    """The last step publishes all sections at once, so a job needs no command to be waiting for it."""
    build = workers.build
    start = pipeline | "Start" >> beam.Create([build], reshuffle=False) | "Check the lock" >> workers.step(_owned)
    contents = [section.transforms(start, workers, Draft(build, section.name)) for section in sections]
    start | "Publish" >> workers.step(_publish, *map(AsSingleton, contents))


def count(counts: Mapping[str, int]) -> None:
    """Adds to the counters that a job's console shows."""
    for name, amount in counts.items():
        if amount:
            Metrics.counter("hetev", re.sub(r"\W+", "_", name)).inc(int(amount))


def _owned(build: Build) -> Iterator[Build]:
    check_ownership(build)  # A job that arrives after its command gave up must write nothing.
    yield build


def _publish(build: Build, *contents: Any) -> Iterable[None]:
    publish(build, dict(zip(build.sections, contents, strict=True)))
    return ()


class _Step(beam.DoFn):
    def __init__(self, function: Callable[..., Iterable[Any]], build: Build, access: Access | None) -> None:
        self.function, self.build, self.access = function, build, access

    def process(self, element: Any, *arguments: Any) -> Iterator[Any]:
        if self.access:
            set_access(self.access)
        try:
            yield from self.function(element, *arguments)
        except DataError as error:
            if self.access:
                with suppress(CloudError):
                    files.write_file(f"{self.build.staging}/{FAILURE}", [str(error).encode()])
            raise
