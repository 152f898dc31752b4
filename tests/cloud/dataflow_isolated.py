"""Dataflow, through Beam's and Google's real clients. No fault leaves a job that nothing can find, or half a lake."""

import gzip
import os
import signal
import threading

import pytest

import hetev
from beam_jobs.cloud import CloudError
from beam_jobs.engine import dataflow, spill
from beam_jobs.files import open_lake
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, content_of
from tests.cloud.lakes import LAKE, SOURCE, put_old_lake, whole_lake
from tests.cloud.server import ALWAYS, DROP, HANG, LOSE_ANSWER
from tests.cloud.stand_ins import USER

SUBMIT, POLL, CANCEL = r"POST .*/jobs", r"GET .*/jobs/\d+$", r"PUT .*/jobs/"


def submit(cloud, *flags, say=lambda _: None, **options):
    return hetev.preprocess(
        SOURCE, lake=LAKE, runner="dataflow", beam_options=[*cloud.options, *flags], say=say, **options
    )


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def leave_a_job_running(cloud):
    """As when the laptop is closed: the command ends, and can tell the job nothing."""
    cloud.dataflow.on_submit = None
    cloud.server.fail(POLL, 403)
    with pytest.raises(CloudError, match=r"The job goes on, and publishes the lake itself.*jobs/us-central1/0\?"):
        submit(cloud)
    return cloud.dataflow.jobs[0]


def test_four_workers_with_the_staged_package_alone_and_replayed_bundles(cloud, local, tmp_path):
    cloud.storage.requester_pays.add("records")
    cloud.dataflow.on_submit = lambda job: cloud.dataflow.run_in_processes(job, tmp_path / "site", replays=1)
    submit(cloud)
    lake = whole_lake(cloud)
    assert (lake.events.fingerprint, content_of(lake)) == (local.events.fingerprint, content_of(local))
    assert (lake.events.tasks, lake.events.rows_read) == (local.events.tasks, local.events.rows_read)
    assert lake.manifest.notes.fingerprint == local.manifest.notes.fingerprint
    assert len([request for request in cloud.server.requests if "timelines" in request.line and request.body]) == 2


def test_the_shuffle_gives_the_shards_of_the_spill_and_counts_rows(cloud, source, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "SHARD_BYTES", 6000)
    monkeypatch.setattr(spill, "SPILL_BYTES", 1)
    monkeypatch.setattr("beam_jobs.notes.shards.SHARD_BYTES", 1)
    local, shuffled = build(source, tmp_path / "lake"), submit(cloud)
    assert len(local.events.shards) > 2
    assert content_of(shuffled) == content_of(local)
    assert len(shuffled.manifest.notes.shards) == 2
    assert shuffled.manifest.notes.fingerprint == local.manifest.notes.fingerprint

    (job,) = cloud.dataflow.jobs
    counters = {found.key.metric.name: found.committed for found in job.result.metrics().query()["counters"]}
    assert counters["chartevents_rows_read"] == local.events.rows_read["chartevents"] > 0
    assert counters["patients_written"] == local.events.patients
    assert counters["notes_written"] == 2
    assert [count for name, count in counters.items() if name.startswith("notes_dropped")] == [1]


def test_every_request_is_made_as_the_impersonated_account(cloud):
    lake = submit(cloud, "--impersonate_service_account=robot@hetev-test.example")
    lake.verify()
    accounts = {request.account for request in cloud.server.requests if request.path.startswith("/impersonate")}
    assert accounts == {USER}
    others = [request for request in cloud.server.requests if not request.path.startswith(("/token", "/impersonate"))]
    assert len(others) > 50
    assert not [request.line for request in others if request.account != "robot@hetev-test.example"]
    with pytest.raises(DataError, match="Restart Python"):
        submit(cloud)

    cloud.server.fail("POST /impersonate", 403, ALWAYS)
    with pytest.raises(CloudError, match=r"did not let you act as other@hetev-test\.example.*TokenCreator"):
        submit(cloud, "--impersonate_service_account=other@hetev-test.example")


def test_failed_polls_and_a_lost_answer_to_the_submission_disturb_nothing(cloud, local, monkeypatch):
    monkeypatch.setattr("beam_jobs.cloud.calls.ANSWER_SECONDS", 1)
    monkeypatch.setattr("beam_jobs.cloud.calls.PATIENCE_SECONDS", 0.5)
    cloud.dataflow.on_submit, said = None, []
    cloud.server.fail(SUBMIT, LOSE_ANSWER, ALWAYS)
    for action in (404, 429, DROP, HANG, 503):
        cloud.server.fail(POLL, action)
    cloud.server.fail(POLL, lambda: threading.Thread(target=cloud.dataflow.run, args=cloud.dataflow.jobs).start())
    submit(cloud, say=said.append)
    assert [job.state for job in cloud.dataflow.jobs] == ["DONE"]
    assert "https://console.cloud.google.com/dataflow/jobs/us-central1/0?project=hetev-test" in said[0]
    assert "The job goes on, and this command keeps asking" in said[1]
    assert whole_lake(cloud).events.fingerprint == local.events.fingerprint


@pytest.mark.parametrize("finishes_unattended", [True, False])
def test_the_job_publishes_alone_and_the_same_command_finds_it(cloud, local, finishes_unattended):
    old = put_old_lake(cloud, local)
    job, said = leave_a_job_running(cloud), []
    during = cloud.storage.contents(LAKE)
    for other in (lambda: submit(cloud, lab_delay=9), lambda: hetev.label(LAKE, task="death")):
        with pytest.raises(DataError, match=r"A Dataflow job of another command is writing.*jobs/us-central1/0"):
            other()
    assert cloud.storage.contents(LAKE) == during

    if finishes_unattended:
        cloud.dataflow.run(job)
        open_lake(LAKE).verify()
        assert old.keys() & cloud.storage.contents(LAKE).keys() == {"manifest.json", ".hetev-lake"}
    else:
        cloud.server.fail(POLL, lambda: cloud.dataflow.run(job))
    submit(cloud, say=said.append)
    assert said[0].startswith("Following the job")
    assert cloud.dataflow.jobs == [job]
    assert content_of(whole_lake(cloud)) == content_of(local)


def test_a_job_does_not_stand_for_a_changed_source_and_frees_the_lake_by_publishing(cloud, source):
    job = leave_a_job_running(cloud)
    cloud.storage.put_folder(SOURCE, source)
    with pytest.raises(DataError, match="A Dataflow job of another command"):
        submit(cloud)
    cloud.dataflow.run(job)
    cloud.server.fail("/v1b3", 403, ALWAYS)
    hetev.label(LAKE, task="death")
    whole_lake(cloud)


@pytest.mark.parametrize("moment", [POLL, SUBMIT])
def test_ctrl_c_cancels_and_then_removes_what_workers_still_wrote(cloud, local, moment):
    before = put_old_lake(cloud, local)

    def write_late():
        build_id = cloud.dataflow.jobs[0].request["name"].removeprefix("hetev-")
        cloud.storage.put(f"{LAKE}/events-{build_id}/timelines-00000.tfrecord", b"patient data")

    cloud.dataflow.on_submit, cloud.dataflow.before_stopping = None, write_late
    cloud.server.fail(moment, press_ctrl_c)
    cloud.server.fail(CANCEL, 400)  # as while a job is starting
    with pytest.raises(KeyboardInterrupt):
        submit(cloud)
    assert [job.state for job in cloud.dataflow.jobs] == ["CANCELLED"]
    assert cloud.storage.contents(LAKE) == before


def test_ctrl_c_without_a_network_says_that_the_job_goes_on(cloud, impatient):
    cloud.dataflow.on_submit = None
    cloud.server.fail(POLL, press_ctrl_c)
    cloud.server.fail(CANCEL, DROP, ALWAYS)
    with pytest.raises(CloudError, match=r"The job may still be running\. Cancel it at https://console"):
        submit(cloud)
    assert "pipeline.pb" in cloud.dataflow.staged(cloud.dataflow.jobs[0])


@pytest.mark.parametrize(
    ("call", "action", "message"),
    [
        ("/v1b3", 403, r"refused the Dataflow job in project hetev-test: Refused by the stand-in\. Sign in"),
        (SUBMIT, 429, r"overloaded \(Refused by the stand-in\).*repeat the command"),
        (SUBMIT, HANG, "did not answer the job's submission"),
        (r"GET /storage/v1/b/lakes$", 403, r"could not be stored in gs://lakes/lake/staging-.*legacyBucketReader"),
    ],
)
def test_a_failed_submission_leaves_no_job_and_no_files(cloud, local, monkeypatch, call, action, message):
    before = put_old_lake(cloud, local)
    submitted = cloud.server.fail(call, action, ALWAYS)
    if action == HANG:

        def wait_until_it_hangs(*_):
            while submitted.times == ALWAYS:
                cloud.server.stopped.wait(0.01)

        monkeypatch.setattr(dataflow, "wait", wait_until_it_hangs)
    with pytest.raises(CloudError, match=message):
        submit(cloud)
    assert not cloud.dataflow.jobs
    assert cloud.storage.contents(LAKE) == before


def test_a_failed_job_gives_its_cause_and_leaves_the_old_lake(cloud, local):
    before = put_old_lake(cloud, local)
    table = gzip.decompress(cloud.storage.contents(SOURCE)["CHARTEVENTS.csv.gz"])
    cloud.storage.put(f"{SOURCE}/CHARTEVENTS.csv.gz", gzip.compress(table + table.partition(b"\n")[2] * 200)[:-20])
    with pytest.raises(
        DataError, match=r"^gs://records/mimic/CHARTEVENTS\.csv\.gz is cut short.*\.\nThe Dataflow job f"
    ):
        submit(cloud)
    assert cloud.storage.contents(LAKE) == before

    def fail_to_start(job):
        job.error, job.state = "Quota exceeded: CPUS", "FAILED"

    cloud.dataflow.on_submit = fail_to_start
    with pytest.raises(DataError, match=r"^Quota exceeded: CPUS\nThe Dataflow job failed, and the lake is as it was"):
        submit(cloud)
    assert cloud.storage.contents(LAKE) == before
