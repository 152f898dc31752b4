"""gs:// without Dataflow, through Google's real client. After any fault the lake is the old one or the new one."""

import gzip
import io
import threading
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hetev
from beam_jobs import files
from beam_jobs.cloud import CloudError, calls
from beam_jobs.engine import lake_lock
from beam_jobs.engine.publishing import publishing_section
from beam_jobs.tables import TableReader
from hetev_core.errors import DataError
from hetev_core.tables import NUMBER
from tests.beam_jobs.hospital import content_of
from tests.cloud.lakes import LAKE, SOURCE, put_old_lake, whole_lake
from tests.cloud.server import ALWAYS, CUT, DROP, HANG, LOSE_ANSWER

PUBLISH = r"POST .* lake/manifest\.json"


def rebuild():
    return hetev.preprocess(SOURCE, lake=LAKE, lab_delay=9)


def store_one(draft):
    return {"file": draft.store("file", [b"content"])}


def age_the_lock(cloud):
    cloud.storage.objects["lakes"][f"lake/{lake_lock.LOCK}"].updated -= timedelta(seconds=lake_lock.LEASE_SECONDS)


def test_a_cloud_lake_equals_the_local_one_and_can_be_labelled(cloud, local, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    cloud.storage.put("gs://lakes/lake2/keep", b"")
    put_old_lake(cloud, local)
    hetev.preprocess(f"{SOURCE}/", lake=LAKE)
    lake = whole_lake(cloud)
    assert content_of(lake) == content_of(local)
    assert lake.manifest.notes.fingerprint == local.manifest.notes.fingerprint
    assert not [request for request in cloud.server.requests if "userProject" in request.query]

    labels = {"subject_id": [1, 2], "prediction_time": ["2150-03-02"] * 2, "boolean_value": [True, False]}
    hetev.label(LAKE, labels={"mine": labels})
    assert list(whole_lake(cloud).events.tasks) == ["mine", *local.events.tasks]
    assert cloud.storage.contents("gs://lakes/lake2") == {"keep": b""}
    assert not list((tmp_path / "here").iterdir())
    with pytest.raises(DataError, match="is not a lake"):
        hetev.preprocess(SOURCE, lake=SOURCE)


def test_the_root_of_a_requester_pays_bucket_as_source_and_a_root_as_lake(cloud, source, local):
    cloud.storage.objects["records"].clear()
    cloud.storage.put_folder("gs://records", source)
    cloud.storage.requester_pays.add("records")
    with pytest.raises(CloudError, match=r"gs://records is a requester-pays bucket.*--project PROJECT"):
        hetev.preprocess("gs://records", lake="gs://lakes")
    lake = hetev.preprocess("gs://records", lake="gs://lakes/", beam_options=cloud.options)
    assert content_of(lake) == content_of(local)
    billed = {request.path.split("/b/")[1][:7] for request in cloud.server.requests if "userProject" in request.query}
    assert billed == {"records"}


def test_a_lake_inside_its_source_is_not_read_as_records(cloud, local):
    for _ in range(2):
        lake = hetev.preprocess(SOURCE, lake=f"{SOURCE}/lake")
    assert lake.events.fingerprint == local.events.fingerprint


def test_patterns_folders_and_objects_packed_by_their_upload(cloud):
    for name in ("a/x-1.csv", "a/x-2.csv", "a/deep/x-3.csv", "a/empty/", "ab/x-4.csv", "a[1]/x.csv"):
        cloud.storage.put(f"gs://lakes/{name}", b"1")
    cloud.storage.put("gs://lakes/packed.csv", gzip.compress(b"text"), encoding="gzip")

    def listed(pattern):
        return [url.removeprefix("gs://lakes/") for url in files.list_files(f"gs://lakes/{pattern}")]

    assert listed("a") == ["a/deep/x-3.csv", "a/x-1.csv", "a/x-2.csv"]
    assert listed("a/*.csv") == ["a/x-1.csv", "a/x-2.csv"]
    assert (listed("a/x-1.csv"), listed("a/x"), listed("a[1]")) == (["a/x-1.csv"], [], ["a[1]/x.csv"])
    assert files.open_file("gs://lakes/packed.csv").read() == b"text"
    with pytest.raises(CloudError, match="gs://nowhere/x: The specified bucket does not exist"):
        files.list_files("gs://nowhere/x")
    with pytest.raises(DataError, match="Use a local path or gs://"):
        files.list_files("s3://bucket/x")


def test_parquet_costs_no_more_than_its_size(cloud):
    table = pa.table(dict(zip("abcdef", np.random.default_rng(0).random((6, 400_000)), strict=True)))
    pq.write_table(table, content := io.BytesIO(), row_group_size=150_000, use_dictionary=False)
    cloud.storage.put("gs://records/table.parquet", content.getvalue())
    read = TableReader(dict.fromkeys("abcdef", NUMBER)).read("gs://records/table.parquet")
    assert len(read) == len(table)
    assert sum(request.sent for request in cloud.server.requests) < 1.1 * content.tell()


def test_passing_faults_are_outlasted(cloud, local, monkeypatch):
    monkeypatch.setattr(calls, "ANSWER_SECONDS", 1)
    put_old_lake(cloud, local)
    calls_of = ["POST /token", r"GET .*/o$", r"GET /storage.*/o/", "GET /download", "POST .*timelines", "DELETE"]
    faults = [cloud.server.fail(call, action) for call in calls_of for action in (429, DROP)]
    faults += [cloud.server.fail("GET /download.*CHART", CUT), cloud.server.fail("GET /download.*LABEV", HANG)]
    faults += [cloud.server.fail(call, LOSE_ANSWER) for call in (r"POST .*\.lock", "POST .*samples", PUBLISH)]
    hetev.preprocess(SOURCE, lake=LAKE)
    assert not any(fault.times for fault in faults)
    assert content_of(whole_lake(cloud)) == content_of(local)


@pytest.mark.parametrize(
    ("call", "action", "message"),
    [
        (
            r"GET .*/records/o$",
            403,
            r"^Google Cloud refused gs://records/mimic: Refused by the stand-in\. Sign in with",
        ),
        ("GET /download.*CHART", 403, r"^Google Cloud refused gs://records/mimic/CHARTEVENTS\.csv\.gz: Refused by the"),
        ("GET /download.*NOTE", 403, r"^Google Cloud refused gs://records/mimic/NOTEEVENTS"),
        ("POST /token", 400, r"sign-in is missing or has expired.*gcloud auth application-default login"),
        ("POST .*samples", 403, r"^Google Cloud refused gs://lakes/lake/events-.*check the path and your roles\.$"),
        (PUBLISH, 403, r"refused gs://lakes/lake/manifest\.json"),
        ("POST .*samples", 503, r"cannot be reached, or is overloaded \(Refused by the stand-in\).*repeat the command"),
        ("POST .*samples", DROP, r"cannot be reached.*repeat the command\.$"),
    ],
)
def test_a_lasting_fault_leaves_the_old_lake_and_says_what_to_do(cloud, local, impatient, call, action, message):
    before = put_old_lake(cloud, local)
    cloud.server.fail(call, action, ALWAYS)
    with pytest.raises(CloudError, match=message) as raised:
        rebuild()
    assert "{" not in str(raised.value)
    assert before.items() <= cloud.storage.contents(LAKE).items()

    cloud.server.faults.clear()
    if f"lake/{lake_lock.LOCK}" in cloud.storage.objects["lakes"]:
        age_the_lock(cloud)
    with publishing_section(LAKE, "events"):
        pass
    assert cloud.storage.contents(LAKE) == before


def test_a_note_that_cannot_be_fetched_is_not_left_out(cloud):
    for number in range(3):
        cloud.storage.put(f"gs://records/notes/{number}.txt", b"Chest pain.")
        cloud.storage.put(f"gs://records/tables/{number}.csv", f"doc_id,text\n{number},Chest pain.".encode())
    cloud.server.fail(r"GET /download.*/1\.", 403, ALWAYS)
    for folder in ("notes", "tables"):
        with pytest.raises(CloudError, match=rf"refused gs://records/{folder}/1\."):
            hetev.preprocess(f"gs://records/{folder}", lake=LAKE)


def test_a_file_that_is_replaced_while_it_is_read_is_not_mixed(cloud):
    cloud.storage.put("gs://records/file", bytes(1 << 20))
    file = files.open_file("gs://records/file")
    file.read(1)
    cloud.storage.put("gs://records/file", bytes(1 << 20))
    with pytest.raises(CloudError, match="replaced or removed while it was being read"):
        file.read()


def test_a_second_command_is_refused_and_removes_nothing(cloud, local):
    put_old_lake(cloud, local)
    with publishing_section(LAKE, "other") as first:
        section = store_one(first)
        during = cloud.storage.contents(LAKE)
        for second in (rebuild, lambda: hetev.label(LAKE, task="death")):
            with pytest.raises(DataError, match="Another hetev command is writing"):
                second()
        assert cloud.storage.contents(LAKE) == during
        first.finish(section)
    assert cloud.storage.contents(LAKE)[section["file"].path] == b"content"


def test_a_long_build_renews_its_lock(cloud, monkeypatch):
    monkeypatch.setattr(lake_lock, "LEASE_SECONDS", 0.04)
    with publishing_section(LAKE, "events"):
        renewed = threading.Event()
        cloud.server.fail(r"POST .*\.lock", renewed.set)
        assert renewed.wait(60)
    assert set(cloud.storage.contents(LAKE)) == {".hetev-lake"}


def test_without_a_sign_in_a_public_bucket_is_read_and_another_gives_advice(cloud, monkeypatch):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    assert files.list_files(SOURCE)
    assert {request.account for request in cloud.server.requests} == {""}
    cloud.server.fail("/lakes", 401, ALWAYS)
    with pytest.raises(CloudError, match=r"refused gs://lakes/lake.*gcloud auth application-default login"):
        rebuild()


@pytest.mark.parametrize("has_lake", [True, False])
def test_a_build_that_was_taken_for_dead_cannot_publish(cloud, local, has_lake):
    """It stalls at the worst moment: after checking its files, with the manifest on its way."""
    if has_lake:
        put_old_lake(cloud, local)
    second = publishing_section(LAKE, "events")
    kept = []

    def take_over():
        age_the_lock(cloud)
        kept.append(store_one(second.__enter__())["file"])

    cloud.server.fail(PUBLISH, take_over)
    with pytest.raises(DataError, match=r"Another command changed .* nothing was published"):
        rebuild()
    assert kept[0].path in cloud.storage.contents(LAKE)
    second.__exit__(None, None, None)
    assert whole_lake(cloud).manifest.events == (local.events if has_lake else None)


def test_a_manifest_never_names_a_missing_file(cloud, local):
    before, objects = put_old_lake(cloud, local), cloud.storage.objects["lakes"]

    def remove_a_new_shard():
        del objects[next(name for name in objects if "timelines" in name and name[5:] not in before)]

    cloud.server.fail("POST .*codes", remove_a_new_shard)
    with pytest.raises(DataError, match=r"timelines-00000\.tfrecord was removed or changed during the build"):
        rebuild()
    assert cloud.storage.contents(LAKE) == before
