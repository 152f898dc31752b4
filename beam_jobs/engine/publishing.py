"""Replacing sections of a lake, whole or not at all, and leaving its other sections as they are.

Each build writes to new folders in the lake. Replacing the manifest is the one step that publishes it, which holds
on Cloud Storage too, where folders cannot be renamed.
"""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from beam_jobs import files
from beam_jobs.cloud import CloudError, Unreachable
from hetev_core.errors import DataError
from hetev_core.folders import make_private, only_writer
from tfrecords_spec.manifest import FORMAT_VERSION, MANIFEST, StoredFile

if TYPE_CHECKING:
    from beam_jobs.engine.lake_lock import Owner

_STAGING = "staging"


@dataclass(frozen=True)
class Build:
    """One attempt to replace some sections of a lake. A section is a field of Manifest."""

    lake: str
    sections: tuple[str, ...]
    id: str
    generation: int | None = None  # of the manifest on Cloud Storage, when the build took the lock

    @classmethod
    def new(cls, lake: str, sections: Iterable[str]) -> "Build":
        return cls(files.absolute(lake), tuple(sections), uuid.uuid4().hex[:12])

    @property
    def staging(self) -> str:
        """The folder for a Dataflow job's code. It holds nothing of the lake."""
        return f"{self.lake}/{_STAGING}-{self.id}"

    def is_published(self) -> bool:
        folders = tuple(f"{section}-{self.id}/" for section in self.sections)
        return any(path.startswith(folders) for path in _named_files(_manifest(self.lake)))


@dataclass(frozen=True)
class Draft:
    """Where a build writes one section."""

    build: Build
    section: str

    def store(self, name: str, chunks: Iterable[bytes]) -> StoredFile:
        return files.store(self.build.lake, f"{self.section}-{self.build.id}/{name}", chunks)

    def store_table(self, name: str, table: pa.Table) -> StoredFile:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd", write_statistics=False)
        return self.store(name, [content.getvalue().to_pybytes()])

    def finish(self, content: msgspec.Struct) -> None:
        """Publishes a build that has this section alone."""
        publish(self.build, {self.section: content})


@contextmanager
def publishing_section(lake: str, section: str) -> Iterator[Draft]:
    """For work outside a pipeline. The block ends with `Draft.finish`, or else leaves nothing."""
    with building(Build.new(lake, [section])) as build:
        yield Draft(build, section)


def building(build: Build) -> AbstractContextManager[Build]:
    """Makes this process the lake's only writer. Afterwards it removes whatever the manifest does not name."""
    return _building_in_cloud(build) if files.is_url(build.lake) else _building_locally(build)


def publish(build: Build, sections: Mapping[str, msgspec.Struct]) -> None:
    """Puts the sections into the manifest, and removes what they replace. Calling it again does no harm."""
    if not build.is_published():
        contents = msgspec.json.decode(msgspec.json.encode(sections))
        check_ownership(build)
        _check_files(build.lake, _named_files(contents))
        manifest = {"format_version": FORMAT_VERSION} | _manifest(build.lake) | contents
        if "events" in sections:  # Notes are stored alike in every format.
            manifest["format_version"] = FORMAT_VERSION
        url, text = f"{build.lake}/{MANIFEST}", msgspec.json.format(msgspec.json.encode(manifest))
        if build.generation is None:
            files.write_file(url, [text])
        elif not files.cloud_storage().write_if_unchanged(url, text, build.generation):
            raise _overtaken(build)
    with suppress(CloudError):  # The new lake stands. The next command sweeps again.
        _sweep(build.lake, build.sections)


def check_ownership(build: Build) -> None:
    if files.is_url(build.lake) and _lock_owner(build.lake) != build.id:
        raise _overtaken(build)


def take_cloud_lake(build: Build, owner: "Owner") -> Build:
    """Takes the lock, and removes what dead builds left. The result can be published until another takes the lock."""
    from beam_jobs.engine import lake_lock

    def build_of(other: "Owner") -> Build:
        return Build(build.lake, other.sections, other.build)

    _claim(build.lake)
    if earlier := lake_lock.acquire(build.lake, owner, lambda other: build_of(other).is_published()):
        clear_away(build_of(earlier))
    _sweep(build.lake, build.sections)
    manifest = files.cloud_storage().read_version(f"{build.lake}/{MANIFEST}")
    return replace(build, generation=manifest.generation if manifest else files.cloud_storage().ABSENT)


def clear_away(build: Build) -> None:
    """Removes what an ended build on Cloud Storage left, for whoever holds the lock.

    A build that only seems dead may be about to publish. Writing the manifest anew first makes its precondition fail.
    """
    storage, url = files.cloud_storage(), f"{build.lake}/{MANIFEST}"
    has_written = files.entries(build.lake) & {f"{section}-{build.id}" for section in build.sections}
    if has_written and not build.is_published():
        if manifest := storage.read_version(url):
            storage.write_if_unchanged(url, manifest.content, manifest.generation)
        else:
            storage.write_if_unchanged(url, msgspec.json.encode({"format_version": FORMAT_VERSION}), storage.ABSENT)
    _sweep(build.lake, build.sections, ended=build.id)


def leave_cloud_lake(build: Build) -> None:
    """For a build that writes no more. If Cloud Storage fails now, the next command does this."""
    from beam_jobs.engine import lake_lock

    with suppress(CloudError):
        if _lock_owner(build.lake) == build.id:
            clear_away(build)
            lake_lock.release(build.lake, build.id)
        else:
            _sweep(build.lake, build.sections)


@contextmanager
def _building_in_cloud(build: Build) -> Iterator[Build]:
    from beam_jobs.engine import lake_lock

    owner = lake_lock.Owner(build.id, build.sections)
    with lake_lock.renewing(build.lake, owner):
        taken = take_cloud_lake(build, owner)
        try:
            yield taken
        except BaseException as error:
            if not isinstance(error, Unreachable):  # Tidying up would only wait as long again.
                leave_cloud_lake(taken)
            raise
        leave_cloud_lake(taken)


@contextmanager
def _building_locally(build: Build) -> Iterator[Build]:
    lake = Path(build.lake)
    is_new = not lake.exists()
    _claim(build.lake)
    with only_writer(lake, inside=MANIFEST):
        try:
            _sweep(build.lake, build.sections)
            yield build
        finally:
            _sweep(build.lake, build.sections)
            if is_new and files.entries(build.lake) <= {files.LAKE_MARKER, ".gitignore", f".{MANIFEST}.lock"}:
                files.remove_folder(build.lake)


def _claim(lake: str) -> None:
    """Only a lake, an empty folder or a free name will do."""
    entries, manifest = files.entries(lake), _manifest(lake)
    is_lake = files.LAKE_MARKER in entries or any(
        re.match(r"\w+-[0-9a-f]{12}/", path) for path in _named_files(manifest)
    )
    if (entries and not is_lake) or Path(lake).is_file():
        raise DataError(f"{lake} exists and is not a lake, so it is left alone. Choose another --lake.")
    if manifest.get("format_version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
        raise DataError(f"{lake} has format version {manifest['format_version']}. Choose another --lake.")
    if not files.is_url(lake):
        Path(lake).mkdir(0o700, parents=True, exist_ok=True)
        Path(lake, files.LAKE_MARKER).touch(0o600)
        make_private(Path(lake))
    elif files.LAKE_MARKER not in entries:
        files.write_file(f"{lake}/{files.LAKE_MARKER}", [])


def _check_files(lake: str, sizes: Mapping[str, int]) -> None:
    found: dict[str, int] = {}
    for folder in {path.partition("/")[0] for path in sizes}:
        found |= _files_in(lake, folder)
    for path, size in sizes.items():
        if found.get(path) != size:
            raise DataError(
                f"{lake}/{path} was removed or changed during the build, so nothing was published. Repeat the command."
            )


def _sweep(lake: str, sections: Sequence[str], ended: str | None = None) -> None:
    """Removes the sections' files that the manifest does not name: replaced, failed or killed work.

    The folders of the build that holds a cloud lake's lock stay, unless that is the `ended` one.
    """
    # In this order, a listed folder is the lock owner's, or is in the manifest, or can never get there.
    entries = files.entries(lake)
    live = _lock_owner(lake) if files.is_url(lake) else None
    named = _named_files(_manifest(lake))

    named_folders = {path.partition("/")[0] for path in named}
    for name in entries:
        kind, _, build = name.rpartition("-")
        is_ours = kind in (*sections, _STAGING) and re.fullmatch(r"[0-9a-f]{12}", build)
        if re.fullmatch(rf"\.{MANIFEST}\.[0-9a-f]{{32}}\.tmp", name):
            files.remove([f"{lake}/{name}"])
        elif not is_ours or (build == live and build != ended):
            continue
        elif name in named_folders:
            files.remove([f"{lake}/{path}" for path in _files_in(lake, name) if path not in named])
        else:
            files.remove_folder(f"{lake}/{name}")


def _files_in(lake: str, folder: str) -> dict[str, int]:
    """Sizes, by paths as the manifest has them."""
    return {f"{folder}/{Path(path).name}": size for path, size in files.list_files(f"{lake}/{folder}").items()}


def _named_files(entry: object) -> dict[str, int]:
    """The size of each StoredFile in a decoded manifest, by its path."""
    if isinstance(entry, dict):
        if isinstance(entry.get("path"), str) and "crc32c" in entry:
            return {entry["path"]: entry.get("size", -1)}
        entry = list(entry.values())
    named: dict[str, int] = {}
    for inner in entry if isinstance(entry, list) else ():
        named |= _named_files(inner)
    return named


def _manifest(lake: str) -> dict[str, Any]:
    """Empty where there is none, or a damaged one."""
    with (
        suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError),
        files.open_file(f"{lake}/{MANIFEST}") as file,
    ):
        return msgspec.json.decode(file.read(), type=dict)
    return {}


def _lock_owner(lake: str) -> str | None:
    from beam_jobs.engine import lake_lock

    owner = lake_lock.read_owner(lake)
    return owner.build if owner else None


def _overtaken(build: Build) -> DataError:
    return DataError(
        f"Another command changed {build.lake} during this build, so nothing was published. Repeat the command."
    )
