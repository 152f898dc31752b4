"""Running a pipeline that writes one section of a lake, in this process or on Dataflow."""

import argparse
import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from beam_jobs.engine import dataflow
from beam_jobs.engine.publishing import Draft, publishing_section
from hetev_core.errors import DataError

Build = Callable[[beam.Pipeline, Draft], object]
"""Adds transforms that write to the draft and end in Draft.finish. It reads no file, as a dry run is offline."""


@dataclass(frozen=True)
class Runner:
    name: str = "local"  # or "dataflow"
    beam_options: Sequence[str] = ()
    dry_run: bool = False
    say: Callable[[str], object] = logging.getLogger(__name__).warning

    def check(self, lake: str, *inputs: str | None) -> None:
        """Names every wrong or missing option before anything starts."""
        if self.name == "dataflow":
            dataflow.check(self.beam_options, [] if self.dry_run else [lake, *filter(None, inputs)])
        elif self.name != "local":
            raise DataError(f"--runner is local or dataflow, and got {self.name}.")
        elif refused := [flag for flag in self.beam_options if re.match(r"--(runner|direct_(running|num))", flag)]:
            raise DataError(
                f"{refused[0]} is not allowed: Beam's other local modes open ports to the network. "
                "The local runner already uses several cores."
            )
        if unknown := _unknown(self.beam_options):
            raise DataError(f"Neither hetev nor Beam has the option {unknown[0]}. Beam's options go after --.")

    def run(self, lake: str, section: str, build: Build) -> None:
        if self.dry_run:
            self._run(Draft.new(lake, section), build)
        else:
            with publishing_section(lake, section) as draft:
                self._run(draft, build)

    def _run(self, draft: Draft, build: Build) -> None:
        if self.name == "dataflow":
            with tempfile.TemporaryDirectory() as folder:
                pipeline = beam.Pipeline(
                    options=dataflow.options(self.beam_options, draft.scratch, folder, dry_run=self.dry_run)
                )
                build(pipeline, draft)
                dataflow.run(pipeline, self.say, dry_run=self.dry_run)
            return
        # Named outright: Beam's default runner would download Prism.
        pipeline = beam.Pipeline(
            "FnApiRunner", PipelineOptions(list(self.beam_options), direct_running_mode="in_memory")
        )
        build(pipeline, draft)
        if self.dry_run:
            steps = len(pipeline.to_runner_api().components.transforms)
            self.say(f"The pipeline is valid: {steps} transforms. Nothing was written.")
        else:
            with _plain_errors():
                pipeline.run().wait_until_finish()


def _unknown(flags: Sequence[str]) -> list[str]:
    """Beam itself only logs these, and a misspelt --no_use_public_ips must not pass."""
    parser = argparse.ArgumentParser(allow_abbrev=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__() if flags else ():
        group._add_argparse_args(parser)
    return parser.parse_known_args(list(flags))[1]


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Beam logs an error's traceback, adds the step to its message, and wraps Ctrl-C and OSError in another error."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except DataError as error:
        raise type(error)(re.sub(r" \[while running .*", "", str(error))) from None
    except RuntimeError as error:
        if (cause := error.__context__) and type(cause).__name__ in str(error).partition(":")[0]:
            raise cause from None
        raise
    finally:
        logger.setLevel(level)
