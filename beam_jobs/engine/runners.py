"""Running a pipeline that writes sections of a lake, in this process or on Dataflow."""

import argparse
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions

from beam_jobs.cloud import Access, using
from beam_jobs.engine import dataflow_options
from beam_jobs.engine.publishing import Build, building
from beam_jobs.engine.spill import nameless_files
from beam_jobs.engine.steps import Section, Workers, add_sections
from beam_jobs.files import is_url
from hetev_core.errors import DataError


@dataclass(frozen=True)
class Runner:
    name: str = "local"  # or "dataflow"
    beam_options: Sequence[str] = ()
    dry_run: bool = False
    say: Callable[[str], object] = logging.getLogger(__name__).warning

    def check(self, lake: str, *inputs: str | None) -> None:
        """Names every wrong or missing option before anything starts."""
        with _quiet_beam():
            if self.name == "dataflow":
                dataflow_options.check(self.beam_options, [] if self.dry_run else [lake, *filter(None, inputs)])
            elif self.name != "local":
                raise DataError(f"--runner is local or dataflow, and got {self.name}.")
            elif refused := [flag for flag in self.beam_options if re.match(r"--(runner|direct_(running|num))", flag)]:
                raise DataError(
                    f"{refused[0]} is not allowed: Beam's other local modes open ports to the network. "
                    "The local runner already uses several cores."
                )
            if unknown := _unknown(self.beam_options):
                raise DataError(f"Neither hetev nor Beam has the option {unknown[0]}. Beam's options go after --.")

    def signed_in(self) -> AbstractContextManager[None]:
        """In this block, gs:// paths are opened with the account and the project that the options name."""
        if not self.beam_options:
            return nullcontext()
        cloud = PipelineOptions(list(self.beam_options)).view_as(GoogleCloudOptions)
        return using(Access(cloud.impersonate_service_account, cloud.project, cloud.dataflow_endpoint))

    def run(self, lake: str, sections: Sequence[Section]) -> None:
        """Builds the sections in one pipeline, and publishes all of them or none. Call it within `signed_in`."""
        build = Build.new(lake, [section.name for section in sections])
        with _quiet_beam():
            if self.dry_run:
                self.say(self._validate(build, sections))
            elif self.name == "dataflow":
                from beam_jobs.engine import dataflow  # It loads Google's clients.

                dataflow.run(build, sections, self.beam_options, self.say)
            else:
                self._run_here(build, sections)

    def _validate(self, build: Build, sections: Sequence[Section]) -> str:
        if self.name == "dataflow":
            with dataflow_options.new_pipeline(build, self.beam_options, dry_run=True) as pipeline:
                add_sections(pipeline, sections, Workers(build, access=Access()))
                pipeline.run()
                steps = len(pipeline.to_runner_api().components.transforms)
            return f"The Dataflow job graph is valid: {steps} transforms. Nothing was submitted."
        pipeline = self._local_pipeline()
        with nameless_files() as store:
            add_sections(pipeline, sections, Workers(build, store))
        steps = len(pipeline.to_runner_api().components.transforms)
        return f"The pipeline is valid: {steps} transforms. Nothing was written."

    def _run_here(self, build: Build, sections: Sequence[Section]) -> None:
        with building(build) as build, nameless_files(None if is_url(build.lake) else build.lake) as store:
            pipeline = self._local_pipeline()
            add_sections(pipeline, sections, Workers(build, store))
            try:
                pipeline.run().wait_until_finish()
            except Exception as error:
                # Beam raises an error of its own while it handles a step's, even for Ctrl-C.
                if isinstance(error.__context__, DataError | OSError | MemoryError | KeyboardInterrupt):
                    raise error.__context__ from None
                raise

    def _local_pipeline(self) -> beam.Pipeline:
        # Named outright: Beam's default runner would download Prism.
        return beam.Pipeline("FnApiRunner", PipelineOptions(list(self.beam_options), direct_running_mode="in_memory"))


def _unknown(flags: Sequence[str]) -> list[str]:
    """Beam itself only logs these, and a misspelt --no_use_public_ips must not pass."""
    parsers: list[argparse.ArgumentParser] = []
    if flags:
        PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    return [flag for parser in parsers for flag in parser.parse_known_args(list(flags))[1]]


@contextmanager
def _quiet_beam() -> Iterator[None]:
    """Beam logs a traceback or a dump of the response for every error that hetev reports in a sentence."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
