"""What can be shown of Dataflow and Cloud Storage without a Google service."""

import io
import re
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_jobs.cloud import ranges
from beam_jobs.engine import worker_package
from beam_jobs.engine.runners import Runner
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, content_of, ward, write_mimic
from tests.cloud.isolation import isolated

ROOT = Path(__file__).parents[2]
CLOUD = ["--project", "hetev-test", "--region", "us-central1"]


def run_isolated(*arguments, cwd):
    if not (command := isolated([sys.executable, "-m", *arguments])):
        pytest.skip("This system gives no network namespace")
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)


def test_googles_clients_against_stand_ins_that_fail(tmp_path):
    files = sorted((ROOT / "tests/cloud").glob("*_isolated.py"))
    done = run_isolated("pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/inner", *files, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout.splitlines()[-1]


def test_the_dry_run_needs_no_network(tmp_path):
    arguments = ["preprocess", "gs://hetev-test/mimic", "--lake", "gs://hetev-test/lake", "--runner", "dataflow"]
    done = run_isolated("cli", *arguments, "--dry-run", "--", *CLOUD, "--no_use_public_ips", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The Dataflow job graph is valid" in done.stdout
    assert not list(tmp_path.iterdir())


def test_replayed_bundles_give_the_same_local_lake(tmp_path):
    source = write_mimic(tmp_path / "source", gz=True, **ward())
    once = build(source, tmp_path / "once")
    replayed = build(source, tmp_path / "replayed", Runner(beam_options=["--direct_runner_bundle_repeat=1"]))
    assert content_of(replayed) == content_of(once)
    assert (replayed.events.tasks, replayed.events.rows_read) == (once.events.tasks, once.events.rows_read)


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
        build("source", "lake", runner)


def test_the_wheel_carries_or_declares_all_that_a_pipeline_can_import(tmp_path):
    """Imports inside functions count too, such as those for a file format that no other test gives to workers."""
    graph = grimp.build_graph(*worker_package.PACKAGES, include_external_packages=True, cache_dir=None)
    modules = graph.find_upstream_modules("beam_jobs", as_package=True)
    outside = {name.partition(".")[0] for name in modules} - {*worker_package.PACKAGES, *sys.stdlib_module_names}
    not_on_workers = {"IPython", "tensorflow"}  # They draw progress in a notebook, and parse records for users.
    with_beam = {"google", "requests", "urllib3"}
    declared = {re.match(r"[\w-]+", line)[0] for line in (*worker_package.PINNED, *worker_package.IN_BEAMS_IMAGE)}
    providers = packages_distributions()
    for module in outside - not_on_workers - with_beam:
        assert declared & {name.replace("_", "-").lower() for name in providers.get(module, [])}, module

    with zipfile.ZipFile(worker_package.build_wheel(tmp_path)) as wheel:
        carried = set(wheel.namelist())
    for package in worker_package.PACKAGES:
        data = [path for path in (ROOT / package).rglob("*.*") if "__pycache__" not in path.parts]
        assert {path.relative_to(ROOT).as_posix() for path in data} <= carried


@given(st.lists(st.tuples(st.none() | st.integers(0, 400_000), st.integers(-1, 150_000)), max_size=12))
def test_a_file_read_by_ranges_is_like_one_in_memory(moves):
    content = bytes(range(251)) * 1500
    fetched, plain = ranges.RangeReader(len(content), lambda start, end: content[start:end]), io.BytesIO(content)
    for position, size in moves:
        if position is not None:
            assert fetched.seek(position) == plain.seek(position)
        assert fetched.read(size) == plain.read(size)
        assert fetched.tell() == plain.tell()
