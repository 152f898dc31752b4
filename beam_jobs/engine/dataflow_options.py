"""Dataflow's options: those that the user must give, those that are refused, and hetev's own."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import apache_beam as beam
from apache_beam.io.gcp.gcsio import GcsIO
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions

from beam_jobs.engine.publishing import Build
from beam_jobs.engine.worker_package import build_wheel
from hetev_core.errors import DataError

_REQUIRED = ("project", "region")
# These make Beam call a service even in a dry run, or submit no job, or one that is not this build's.
_REFUSED = ("runner", "update", "template_location", "dry_run", "prebuild_sdk_container_engine", "requirements_file")


def check(flags: Sequence[str], paths: Sequence[str]) -> None:
    """`paths` starts with the lake, or is empty where no worker will open any."""
    given = PipelineOptions(list(flags)).get_all_options(drop_default=True)
    problems = [f"--{name} is missing" for name in _REQUIRED if not given.get(name)]
    problems += [f"--{name} is not supported" for name in _REFUSED if given.get(name)]
    for path in paths:
        if not path.startswith("gs://"):
            problems.append(f"{path} is not a gs:// path, so workers cannot reach it")
    for name in ("temp_location", "staging_location"):
        if name in given and not re.match(r"gs://[^/]+/", given[name]):
            problems.append(f"--{name} is not a gs://BUCKET/FOLDER path")
    if problems:
        raise DataError(
            f"Dataflow cannot start: {'; '.join(problems)}. For example:\n  hetev preprocess gs://BUCKET/source "
            "--lake gs://BUCKET/lake --runner dataflow -- --project PROJECT --region REGION"
        )


def job_name(build: Build, flags: Sequence[str]) -> str:
    """It ends in the build's id, by which a job can be found even if the answer to its submission was lost."""
    return f"{PipelineOptions(list(flags)).view_as(GoogleCloudOptions).job_name or 'hetev'}-{build.id}"


@contextmanager
def new_pipeline(build: Build, flags: Sequence[str], *, dry_run: bool = False) -> Iterator[beam.Pipeline]:
    """An empty pipeline for Dataflow. It must be submitted within the block, while the workers' wheel exists."""
    with tempfile.TemporaryDirectory() as folder:
        defaults = [
            "--runner=DataflowRunner",
            # Without one, Beam would make a bucket of its own.
            f"--temp_location={'gs://dry-run/staging' if dry_run else build.staging}",
            f"--extra_package={build_wheel(Path(folder))}",
            "--no_save_main_session",
            "--experiments=disable_logging_submission_environment",
            # Dataflow starts a process for each core. Its default of 12 threads in each would exhaust the memory.
            "--number_of_worker_harness_threads=1",
        ]
        fixed = [f"--job_name={job_name(build, flags)}", *(["--dry_run=true"] if dry_run else [])]
        options = PipelineOptions([*defaults, *flags, *fixed])  # A later flag wins.
        if not dry_run:
            # This signs Beam in. A Pipeline would do so with a copy of the options that lacks the impersonation.
            GcsIO(pipeline_options=options)
        try:
            pipeline = beam.Pipeline(options=options)
        except ValueError as error:
            raise DataError(f"Dataflow cannot start. {error}") from None
        yield pipeline
