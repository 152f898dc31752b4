"""Replacing one section of a lake, whole or not at all, and leaving its other sections as they are.

Each build writes to a new folder in the lake. Replacing the manifest is the one step that publishes it, which holds
on object stores too, where folders cannot be renamed.
"""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from beam_jobs import files
from hetev_core.errors import DataError
from hetev_core.folders import make_private, only_writer
from tfrecords_spec.manifest import FORMAT_VERSION, MANIFEST, StoredFile

MARKER = ".hetev-lake"
"""Written first, so that what a killed first build leaves is known to be ours."""

_SECTION = "section.json"


@dataclass(frozen=True)
class Draft:
    """Where a pipeline writes. Its last step calls `finish`."""

    lake: str
    folder: str

    @classmethod
    def new(cls, lake: str, section: str) -> "Draft":
        return cls(files.absolute(lake), f"{section}-{uuid.uuid4().hex[:12]}")

    @property
    def scratch(self) -> str:
        """A folder that is removed before the draft is published."""
        return f"{self.lake}/{self.folder}/scratch"

    def store(self, name: str, chunks: Iterable[bytes]) -> StoredFile:
        return files.store(self.lake, f"{self.folder}/{name}", chunks)

    def store_table(self, name: str, table: pa.Table) -> StoredFile:
        content = pa.BufferOutputStream()
        pq.write_table(table, content, compression="zstd", write_statistics=False)
        return self.store(name, [content.getvalue().to_pybytes()])

    def finish(self, section: msgspec.Struct) -> None:
        """Hands the manifest's new section to the process that started the pipeline."""
        files.write_file(f"{self.scratch}/{_SECTION}", [msgspec.json.encode(section)])


@contextmanager
def publishing_section(lake: str, section: str) -> Iterator[Draft]:
    """`section` is a field of Manifest. The draft replaces it once the block has succeeded."""
    draft = Draft.new(lake, section)
    lake, local = draft.lake, not files.is_url(lake)
    is_new = local and not Path(lake).exists()
    _claim(lake)
    with only_writer(Path(lake), inside=MANIFEST) if local else nullcontext():
        try:
            _sweep(lake, section)
            if local:
                Path(lake, draft.folder).mkdir(0o700)
            yield draft
            with files.open_file(f"{draft.scratch}/{_SECTION}") as file:
                content = msgspec.json.decode(file.read())
            files.remove(draft.scratch)
            manifest = {"format_version": FORMAT_VERSION} | _manifest(lake) | {section: content}
            if section == "events":  # Notes are stored alike in every format.
                manifest["format_version"] = FORMAT_VERSION
            files.write_file(f"{lake}/{MANIFEST}", [msgspec.json.format(msgspec.json.encode(manifest))])
        finally:
            _sweep(lake, section)
            if is_new and _entries(lake) <= {MARKER, ".gitignore", f".{MANIFEST}.lock"}:
                files.remove(lake)


def _claim(lake: str) -> None:
    """Only a lake, an empty folder or a free name will do."""
    entries, manifest = _entries(lake), _manifest(lake)
    is_lake = MARKER in entries or any(_folders(manifest, section) for section in manifest)
    if (entries and not is_lake) or Path(lake).is_file():
        raise DataError(f"{lake} exists and is not a lake, so it is left alone. Choose another --lake.")
    if manifest.get("format_version", FORMAT_VERSION) not in range(1, FORMAT_VERSION + 1):
        raise DataError(f"{lake} has format version {manifest['format_version']}. Choose another --lake.")
    if not files.is_url(lake):
        Path(lake).mkdir(0o700, parents=True, exist_ok=True)
        Path(lake, MARKER).touch(0o600)
        make_private(Path(lake))
    elif MARKER not in entries:
        files.write_file(f"{lake}/{MARKER}", [])


def _sweep(lake: str, section: str) -> None:
    """Removes the section's folders and samples that the manifest does not name: replaced, failed or killed work."""
    manifest = _manifest(lake)
    current = _folders(manifest, section)
    named = set(re.findall(r'"([^"]+/samples-\d+\.parquet)"', msgspec.json.encode(manifest.get(section)).decode()))
    for folder in current:
        for path in files.list_files(f"{lake}/{folder}"):
            name = PurePath(path).name
            if re.fullmatch(r"samples-\d+\.parquet", name) and f"{folder}/{name}" not in named:
                files.remove(path)
    for name in _entries(lake) - current:
        if re.fullmatch(rf"{section}-[0-9a-f]{{12}}|\.{MANIFEST}\.[0-9a-f]{{32}}\.tmp", name):
            files.remove(f"{lake}/{name}")


def _folders(manifest: dict[str, Any], section: str) -> set[str]:
    text = msgspec.json.encode(manifest.get(section)).decode()
    return set(re.findall(rf'"({re.escape(section)}-[0-9a-f]{{12}})/', text))


def _entries(lake: str) -> set[str]:
    if files.is_url(lake):
        return {path.removeprefix(f"{lake}/").split("/")[0] for path in files.list_files(lake)}
    return {path.name for path in Path(lake).iterdir()} if Path(lake).is_dir() else set()


def _manifest(lake: str) -> dict[str, Any]:
    """Empty where there is none, or a damaged one."""
    with (
        suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError),
        files.open_file(f"{lake}/{MANIFEST}") as file,
    ):
        return msgspec.json.decode(file.read(), type=dict)
    return {}
