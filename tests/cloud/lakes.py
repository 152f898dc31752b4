"""What the tests of Cloud Storage and of Dataflow both ask of a lake."""

from pathlib import Path

from beam_jobs.files import open_lake
from tfrecords_spec.lake import _stored_files

SOURCE, LAKE = "gs://records/mimic", "gs://lakes/lake"


def whole_lake(cloud):
    """The lake, once it is clear that its folder holds all that the manifest names and nothing else."""
    lake = open_lake(LAKE)
    lake.verify()
    named = {stored.path for stored in _stored_files(lake.manifest)}
    assert set(cloud.storage.contents(LAKE)) == named | {"manifest.json", ".hetev-lake"}
    return lake


def put_old_lake(cloud, local):
    """Stores a lake like `local` at LAKE, and returns its objects."""
    cloud.storage.put_folder(LAKE, Path(local.path))
    del cloud.storage.objects["lakes"]["lake/.gitignore"]
    return cloud.storage.contents(LAKE)
