"""tests/beam_jobs/test_dataflow.py runs this folder's `*_isolated.py` files in a network namespace."""

import csv
import gzip

import pytest

from tests.beam_jobs.hospital import build, ward, write_mimic
from tests.cloud.isolation import is_isolated


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A small MIMIC-III with notes."""
    folder = write_mimic(tmp_path_factory.mktemp("source"), gz=True, **ward())
    with gzip.open(folder / "NOTEEVENTS.csv.gz", "wt", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["ROW_ID", "SUBJECT_ID", "HADM_ID", "CHARTDATE", "CATEGORY", "DESCRIPTION", "ISERROR", "TEXT"])
        for number, category in enumerate(["Discharge summary", "Discharge summary", "Nursing"], 1):
            rows.writerow([number, number, number, "2150-03-05", category, "Report", "", f"Chest pain, day {number}."])
    return folder


@pytest.fixture(scope="session")
def local(source, tmp_path_factory):
    return build(source, tmp_path_factory.mktemp("lake"))


@pytest.fixture
def cloud(source, tmp_path, monkeypatch):
    """The stand-ins, with the source at gs://records/mimic, and every wait made short."""
    if not is_isolated():
        pytest.skip("This needs a network namespace with only loopback")
    from apache_beam.internal.gcp import auth

    from beam_jobs.cloud import Access, calls, jobs, storage, using
    from beam_jobs.engine import dataflow, steps
    from tests.cloud.stand_ins import stand_ins

    monkeypatch.setattr(calls, "ANSWER_SECONDS", 5)
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(dataflow, "POLL_SECONDS", 0.1)
    monkeypatch.setattr("apache_beam.utils.retry.Clock.sleep", lambda *_: None)
    monkeypatch.setattr(steps, "set_access", lambda _: None)  # Most jobs run in the process of their command.
    # Beam would skip its checks of the options, and of the bucket, for a service on localhost.
    validator = "apache_beam.options.pipeline_options_validator.PipelineOptionsValidator"
    monkeypatch.setattr(f"{validator}.is_service_runner", lambda self: type(self.runner).__name__ == "DataflowRunner")
    monkeypatch.setattr(f"{validator}.validate_endpoint_url", lambda *_: True)

    # Each test is like a new process.
    monkeypatch.setattr(auth._Credentials, "_credentials_init", False)
    for memory in (dataflow._beam_accounts, storage._requester_pays):
        memory.clear()
    for cached in (storage._client, storage._download_head, jobs._client_with):
        cached.cache_clear()

    with stand_ins(tmp_path) as cloud, using(Access(dataflow_endpoint=cloud.server.url)):
        cloud.storage.put_folder("gs://records/mimic", source)
        yield cloud


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("beam_jobs.cloud.calls.PATIENCE_SECONDS", 0.05)
