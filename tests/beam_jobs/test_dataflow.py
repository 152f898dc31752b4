"""What can be shown of Dataflow without a Google service."""

import shutil
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from beam_jobs import pipeline
from beam_jobs.engine import dataflow, spill
from beam_jobs.engine.runners import Runner
from beam_jobs.engine.worker_package import build_wheel
from beam_jobs.plan import Request
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, content_of, ward, write_mimic
from tests.beam_jobs.object_store import OBJECTS

CLOUD = ["--project", "hetev-test", "--region", "us-central1"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_mimic(tmp_path_factory.mktemp("source"), gz=True, **ward())


@pytest.fixture(scope="module")
def local(source, tmp_path_factory):
    return build(source, tmp_path_factory.mktemp("lake"))


def test_source_and_lake_on_an_object_store(source, local, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OBJECTS.update({f"store://bucket/source/{path.name}": path.read_bytes() for path in source.iterdir()})
    OBJECTS["store://bucket/lake2/keep"] = b""
    for _ in range(2):
        lake = build("store://bucket/source/", "store://bucket/lake")
    assert content_of(lake) == content_of(local)
    assert len([path for path in OBJECTS if "/lake" in path]) == 6
    assert not list(tmp_path.iterdir())
    with pytest.raises(DataError, match="is not a lake"):
        build(source, "store://bucket/source")


def test_replayed_bundles_give_the_same_lake(source, local, tmp_path, monkeypatch):
    attempts, write_file = [], spill.write_file
    monkeypatch.setattr(spill, "write_file", lambda *a, **k: attempts.append(write_file(*a, **k)))
    build(source, tmp_path)
    once = len(attempts)
    lake = build(source, tmp_path, Runner(beam_options=["--direct_runner_bundle_repeat=1"]))
    assert len(attempts) == 3 * once
    assert content_of(lake) == content_of(local)
    assert (lake.events.tasks, lake.events.rows_read) == (local.events.tasks, local.events.rows_read)


@pytest.mark.parametrize(
    ("runner", "message"),
    [
        (Runner("dataflow"), "--project is missing; --region is missing; lake is not a gs:// path"),
        (
            Runner("dataflow", [*CLOUD, "--temp_location=/tmp", "--update"], True),
            "--update is not.*--temp_location is not",
        ),
        (Runner("dataflow", [*CLOUD, "--no_use_public_ip_addresses"], True), "the option --no_use_public_ip_addresses"),
        (Runner("local", ["--direct_running_mode=multi_processing"]), "open ports"),
        (Runner("spark"), "local or dataflow"),
    ],
)
def test_wrong_options_are_named_before_anything_starts(runner, message):
    with pytest.raises(DataError, match=message):
        pipeline.preprocess(Request("store://bucket/source"), "lake", runner)


def test_the_dry_run_needs_no_network(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("This system gives no network namespace")
    arguments = ["preprocess", "gs://hetev-test/mimic", "--lake", "gs://hetev-test/lake", "--runner", "dataflow"]
    command = [*isolated, sys.executable, "-m", "cli", *arguments, "--dry-run", "--", *CLOUD, "--no_use_public_ips"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The Dataflow job graph is valid" in done.stdout
    assert not list(tmp_path.iterdir())


WORKER = """
import sys
for name in "cli keras_models reporting tensorflow keras typer rich sklearn scipy numba duckdb google.cloud".split():
    sys.modules[name] = None
sys.path.insert(0, sys.argv[1])
from beam_jobs import files, pipeline, plan
pipeline.preprocess(plan.Request(sys.argv[2]), "lake")
ours = [module for name, module in sys.modules.items() if name.startswith(("beam_jobs", "tfrecords_spec"))]
assert all(module.__file__.startswith(sys.argv[1]) for module in ours)
print(files.open_lake("lake").events.fingerprint)
"""


def test_the_staged_package_runs_without_the_rest_of_hetev(source, local, tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        wheel.extractall(tmp_path / "site")
    command = [sys.executable, "-c", WORKER, tmp_path / "site", source]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == local.events.fingerprint


@pytest.mark.parametrize("state", ["DONE", "CANCELLED"])
def test_the_link_is_printed_and_only_a_finished_job_passes(tmp_path, state):
    options = dataflow.options(CLOUD, "gs://bucket/scratch", str(tmp_path), dry_run=True)
    job, said = SimpleNamespace(job_id=lambda: "42", wait_until_finish=lambda: state), []
    with pytest.raises(DataError, match=state) if state != "DONE" else nullcontext():
        dataflow.run(SimpleNamespace(run=lambda: job, options=options), said.append, dry_run=False)
    assert "https://console.cloud.google.com/dataflow/jobs/us-central1/42?project=hetev-test" in said[0]
    assert options.get_all_options()["extra_packages"] == [str(path) for path in tmp_path.glob("*.whl")]
