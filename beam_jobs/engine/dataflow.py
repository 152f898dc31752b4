"""Submitting a build to Dataflow, or finding the job of an earlier command, and following it to its end.

The job owns the lake's lock and publishes by itself. Nothing of a job is removed until Dataflow says that it has ended.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from importlib.metadata import version

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from msgspec.structs import replace

from beam_jobs import files
from beam_jobs.cloud import Access, CloudError, Unreachable, current_access, storage
from beam_jobs.cloud.calls import explained
from beam_jobs.cloud.jobs import ENDED, Job
from beam_jobs.engine import dataflow_options, lake_lock
from beam_jobs.engine.lake_lock import Owner
from beam_jobs.engine.publishing import Build, leave_cloud_lake, take_cloud_lake
from beam_jobs.engine.steps import FAILURE, Section, Workers, add_sections
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.tables.workbooks import file_and_sheet

POLL_SECONDS = 10.0
SUBMIT_SECONDS = 600.0
OFFLINE_SECONDS = 3600.0

Say = Callable[[str], object]

_beam_accounts: set[str | None] = set()  # Beam signs in once in a process, and ignores later options.


def run(build: Build, sections: Sequence[Section], flags: Sequence[str], say: Say) -> None:
    """Returns once the lake is published."""
    recipe = _recipe(sections)
    earlier = lake_lock.read_owner(build.lake)
    if earlier and earlier.recipe == recipe and earlier.job and (job := earlier.job.found()):
        say(f"Following the job that this command started earlier: {job.link}")
        build, interrupted = Build(build.lake, earlier.sections, earlier.build), False
    else:
        job, interrupted = _start(build, sections, flags, recipe, say)
    try:
        if interrupted:
            raise KeyboardInterrupt
        state = _wait_for_end(job, say)
    except KeyboardInterrupt:
        _cancel(job, build, say)
        raise
    failure = None if build.is_published() else _failure(job, state, build)
    leave_cloud_lake(build)
    if failure:
        raise DataError(failure)


def _recipe(sections: Sequence[Section]) -> str:
    """The same for the same request on unchanged files."""
    read: dict[str, storage.Listed | None] = {}
    for path in {file_and_sheet(path)[0] for section in sections for path in section.paths}:
        listed = storage.list_objects(path)
        read |= {file: listed.get(file) for file in files.visible_files(path)}
    asked = [version("hetev"), [section.request for section in sections], sorted(read.items())]
    return hashlib.sha256(repr(asked).encode()).hexdigest()


def _start(build: Build, sections: Sequence[Section], flags: Sequence[str], recipe: str, say: Say) -> tuple[Job, bool]:
    """The submitted job, and whether the user pressed Ctrl-C meanwhile."""
    account = current_access().impersonate
    if _beam_accounts - {account}:
        raise DataError("Beam has signed in with another --impersonate_service_account. Restart Python to change it.")
    _beam_accounts.add(account)

    cloud = PipelineOptions(list(flags)).view_as(GoogleCloudOptions)
    planned = Job(cloud.project, cloud.region, dataflow_options.job_name(build, flags))
    owner, interrupted = Owner(build.id, build.sections, planned, recipe), False
    with lake_lock.renewing(build.lake, owner), progress.step("Submitting the job"):
        build = take_cloud_lake(build, owner)
        submission = _in_background(lambda: _submit(build, sections, flags, planned))
        try:
            wait([submission], SUBMIT_SECONDS)
        except KeyboardInterrupt:
            say("Waiting for Dataflow's answer, so that the job can be cancelled.")
            interrupted = True
            wait([submission], SUBMIT_SECONDS)
        job = _submitted_job(submission, planned, build)
    with suppress(CloudError):  # The job can be found by its name too.
        lake_lock.renew(build.lake, replace(owner, job=job))
    say(
        f"Job: {job.link}\nThe job publishes the lake itself, so you may close this terminal. "
        "Repeat the command to follow the job again. Ctrl-C cancels it."
    )
    return job, interrupted


def _submit(build: Build, sections: Sequence[Section], flags: Sequence[str], planned: Job) -> Job:
    with dataflow_options.new_pipeline(build, flags) as pipeline:
        add_sections(pipeline, sections, Workers(build, access=Access(project=planned.project)))
        try:
            with explained(f"the Dataflow job in project {planned.project}", current_access()):
                return replace(planned, id=pipeline.run(test_runner_api=False).job_id())
        except OSError:  # Beam's way to say that a bucket refused it
            given = PipelineOptions(list(flags)).view_as(GoogleCloudOptions)
            place = given.staging_location or given.temp_location or build.staging
            raise CloudError(
                f"The job's code could not be stored in {place}. Check that the bucket exists, and that you have "
                "roles/storage.objectAdmin and roles/storage.legacyBucketReader on it."
            ) from None


def _in_background(submit: Callable[[], Job]) -> Future[Job]:
    """Beam sets no time limit on a submission, and Ctrl-C in the middle of one would lose track of the job."""
    outcome: Future[Job] = Future()

    def work() -> None:
        try:
            outcome.set_result(submit())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome


def _submitted_job(submission: Future[Job], planned: Job, build: Build) -> Job:
    """Dataflow may have accepted a job although its answer never came."""
    silence = Unreachable("Dataflow did not answer the job's submission. Check the network, then repeat the command.")
    if not (error := submission.exception() if submission.done() else silence):
        return submission.result()
    try:
        if job := planned.found():
            return job
    except Unreachable as unreachable:
        raise Unreachable(f"The job may have started. If so, the same command will find it. {unreachable}") from None
    except CloudError:
        pass  # Whoever may not list jobs could not start one either.
    leave_cloud_lake(build)
    raise error


def _wait_for_end(job: Job, say: Say, *, cancelling: bool = False) -> str:
    """Returns the job's last state. It outlasts an hour without a network, and never disturbs the job by failing."""
    offline_since = None
    with progress.step("Dataflow") as waiting:
        while True:
            try:
                state = job.state()
                if state in ENDED:
                    return state
                if cancelling and state != "CANCELLING":
                    job.ask_to_cancel()
                waiting.description, offline_since = f"Dataflow: {state.lower()}", None
            except CloudError as error:
                if cancelling:
                    raise CloudError(f"The job may still be running. Cancel it at {job.link}\n{error}") from None
                if offline_since is None and isinstance(error, Unreachable):
                    say("Dataflow cannot be reached. The job goes on, and this command keeps asking.")
                    offline_since = time.time()
                if not isinstance(error, Unreachable) or time.time() - (offline_since or 0) > OFFLINE_SECONDS:
                    raise CloudError(
                        f"{error}\nThe job goes on, and publishes the lake itself. The same command follows it again: "
                        f"{job.link}"
                    ) from None
            time.sleep(POLL_SECONDS)


def _cancel(job: Job, build: Build, say: Say) -> None:
    say("Cancelling the job. Once its workers have stopped, what they wrote is removed. That can take minutes.")
    try:
        _wait_for_end(job, say, cancelling=True)
    except KeyboardInterrupt:
        say(f"The job may still be running: {job.link}\nOnce it has ended, the next command removes what it wrote.")
        raise
    if build.is_published():
        say("The job had already published the lake.")
    leave_cloud_lake(build)


def _failure(job: Job, state: str, build: Build) -> str:
    if state != "FAILED":
        return f"The Dataflow job ended as {state}, and the lake is as it was. Repeat the command to start a new one."
    cause = ""
    with suppress(CloudError):
        note = storage.read_version(f"{build.staging}/{FAILURE}")
        cause = note.content.decode() if note else job.last_error()
    return f"{cause}\nThe Dataflow job failed, and the lake is as it was. Its log: {job.link}".lstrip()
