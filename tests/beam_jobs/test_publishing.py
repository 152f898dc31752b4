"""Whatever goes wrong, the lake is the old one or the new one."""

import errno
import gzip
import json
import os
import shutil

import msgspec
import pytest

from beam_jobs.engine.publishing import publishing_section
from beam_jobs.files import open_lake
from hetev_core.errors import DataError
from tests.beam_jobs.hospital import build, ward, write_mimic

DOT_FILES = (".gitignore", ".hetev-lake", ".manifest.json.lock")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    build(write_mimic(folder / "source", gz=True, **ward()), folder / "lake")
    return folder


@pytest.fixture
def place(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_lake_is_private_and_holds_only_what_its_manifest_names(built):
    lake = built / "lake"
    events = open_lake(str(lake)).events
    (shard,) = events.shards
    named = {stored.path for stored in (events.codes, shard.timelines, shard.samples, *shard.tables.values())}
    assert {str(path) for path in files_of(lake)} - set(DOT_FILES) == named | {"manifest.json"}
    assert not [path for path in [lake, *lake.rglob("*")] if path.stat().st_mode & 0o077 and path.name not in DOT_FILES]


def remove_table(source):
    (source / "LABEVENTS.csv.gz").unlink()


def remove_column(source):
    (source / "LABEVENTS.csv").write_text("subject_id,itemid,value,valuenum,valueuom,flag\n")


def truncate(source):
    rows = "".join(f"1,211,2150-03-01 00:00:00,,{n},{n},,\n" for n in range(9000))
    content = gzip.compress(f"subject_id,itemid,charttime,storetime,value,valuenum,valueuom,error\n{rows}".encode())
    (source / "CHARTEVENTS.csv.gz").write_bytes(content[:-100])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (remove_table, r"looks like MIMIC-III, but has no LABEVENTS\.csv"),
        (remove_column, r"LABEVENTS\.csv has no column charttime"),
        (truncate, r"CHARTEVENTS\.csv\.gz is cut short: .* again\.$"),
    ],
)
def test_bad_input_leaves_the_lake_untouched(place, damage, message):
    before = files_of(place / "lake")
    damage(place / "source")
    for lake in ("lake", "new"):
        with pytest.raises(DataError, match=message):
            build(place / "source", place / lake)
    assert files_of(place / "lake") == before
    assert not (place / "new").exists()


@pytest.mark.parametrize(
    ("fault", "seen", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), OSError, "No space left.*lake"),
        (KeyboardInterrupt, KeyboardInterrupt, None),
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_the_lake_untouched(place, monkeypatch, fault, seen, message):
    def fail(_):
        raise fault

    before = files_of(place / "lake")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen, match=message):
        build(place / "source", place / "lake")
    assert files_of(place / "lake") == before


@pytest.mark.parametrize("name", ["lake", "first"])
def test_killed_at_any_point(place, monkeypatch, name):
    """A copy taken before each change to the file system is what a kill at that moment would leave."""
    lake, left, copying = place / name, [], []

    def watched(operation):
        def run(*arguments, **options):
            if not copying and lake.exists():
                copying.append(True)
                left.append(shutil.copytree(lake, place / f"killed-{len(left)}"))
                copying.clear()
            return operation(*arguments, **options)

        return run

    with monkeypatch.context() as patch:
        for operation in ("mkdir", "replace", "unlink", "rmdir", "chmod"):
            patch.setattr(os, operation, watched(getattr(os, operation)))
        new = build(place / "source", lake, lab_delay=9).events.fingerprint
    seen = []
    for folder in left:
        if (folder / "manifest.json").exists():
            opened = open_lake(str(folder))
            opened.verify()
            seen.append(opened.events.fingerprint == new)
        else:
            assert name == "first"
            seen.append(False)
        publish(folder, "events")
        assert sorted(path.name for path in files_of(folder) if path.name not in DOT_FILES) == ["file", "manifest.json"]
    assert len(seen) > 20
    assert seen == sorted(seen)
    assert not seen[0]
    assert seen[-1]


class Section(msgspec.Struct):
    file: object


def publish(lake, section):
    with publishing_section(str(lake), section) as draft:
        draft.finish(Section(draft.store("file", [b"content"])))


def test_sections_are_replaced_separately(place):
    lake = place / "lake"
    publish(lake, "other")
    open_lake(str(lake)).verify()
    other = json.loads((lake / "manifest.json").read_text())["other"]
    build(place / "source", lake)
    assert json.loads((lake / "manifest.json").read_text())["other"] == other
    assert (lake / other["file"]["path"]).read_bytes() == b"content"


@pytest.mark.parametrize("name", ["thesis.docx", "manifest.json", "events-0123456789ab"])
def test_a_folder_that_is_no_lake_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"format_version": 1}')
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(DataError, match="is not a lake"):
            publish(target, "events")
    assert (tmp_path / name).read_text() == '{"format_version": 1}'


def test_a_second_writer_is_refused(place):
    with pytest.raises(DataError, match="Another hetev command"), publishing_section(str(place / "lake"), "events"):
        publish(place / "lake", "other")


def test_a_damaged_manifest_can_be_rebuilt_and_the_users_files_stay(place):
    (place / "lake/manifest.json").write_text("{")
    (place / "lake/README").write_text("mine")
    build(place / "source", place / "lake").verify()
    assert (place / "lake/README").read_text() == "mine"
