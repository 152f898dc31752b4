"""Dataflow's options, and following a job to its end."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.runners.dataflow.dataflow_runner import DataflowRuntimeException

from beam_jobs.engine.worker_package import build_wheel
from beam_jobs.files import is_url
from hetev_core.errors import DataError

_REQUIRED = ("project", "region")
# These make Beam call a service even in a dry run, or submit a job that nothing would follow and publish.
_REFUSED = ("runner", "update", "template_location", "dry_run", "prebuild_sdk_container_engine", "requirements_file")


def check(flags: Sequence[str], paths: Sequence[str]) -> None:
    """`paths` starts with the lake, or is empty where no worker will open any."""
    given = PipelineOptions(list(flags)).get_all_options(drop_default=True)
    problems = [f"--{name} is missing" for name in _REQUIRED if not given.get(name)]
    problems += [f"--{name} is not supported" for name in _REFUSED if given.get(name)]
    problems += [f"{path} is not a gs:// path, so workers cannot reach it" for path in paths if not is_url(path)]
    for name in ("temp_location", "staging_location"):
        if not given.get(name, "gs://").startswith("gs://"):
            problems.append(f"--{name} is not a gs:// path")
    if problems:
        raise DataError(
            f"Dataflow cannot start: {'; '.join(problems)}. For example:\n  hetev preprocess gs://BUCKET/source "
            "--lake gs://BUCKET/lake --runner dataflow -- --project PROJECT --region REGION"
        )


def options(flags: Sequence[str], scratch: str, folder: str, *, dry_run: bool) -> PipelineOptions:
    """The user's flags come last, so they win. `scratch` spares Beam from making a bucket of its own."""
    defaults = [
        "--runner=DataflowRunner",
        f"--temp_location={scratch if is_url(scratch) else 'gs://dry-run'}/beam",
        f"--extra_package={build_wheel(Path(folder))}",
        "--no_save_main_session",
        "--experiments=disable_logging_submission_environment",
        # One element takes up to 2 GB and runs its own threads, so a machine works on one at a time.
        "--experiments=no_use_multiple_sdk_containers",
        "--number_of_worker_harness_threads=1",
    ]
    return PipelineOptions([*defaults, *(["--dry_run=true"] if dry_run else []), *flags])


def run(pipeline: beam.Pipeline, say: Callable[[str], object], *, dry_run: bool) -> None:
    # Beam warns that any wheel may not suit the workers' machines. Ours is pure Python.
    logging.getLogger("apache_beam.runners.portability.stager").addFilter(lambda log: "hetev_" not in log.getMessage())
    result = pipeline.run()
    if dry_run:
        steps = len(result.job.proto_pipeline.components.transforms)
        say(f"The Dataflow job graph is valid: {steps} transforms. Nothing was submitted.")
        return
    cloud = pipeline.options.view_as(GoogleCloudOptions)
    link = f"https://console.cloud.google.com/dataflow/jobs/{cloud.region}/{result.job_id()}?project={cloud.project}"
    say(f"Job: {link}\nKeep this command running: it publishes the lake when the job is done.")
    try:
        state = result.wait_until_finish()
    except KeyboardInterrupt:
        result.cancel()
        raise
    except DataflowRuntimeException as error:
        raise DataError(f"The Dataflow job failed, and the lake is as it was. See {link}\n{error}") from None
    if state != "DONE":
        raise DataError(f"The Dataflow job ended as {state}, and the lake is as it was. See {link}")
