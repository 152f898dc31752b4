"""All file access. A path is local, or a gs:// URL."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import google_crc32c

from beam_jobs.cloud import Access, current_access
from hetev_core.folders import replacing
from hetev_core.tables.frames import is_in_memory, table_in_memory
from hetev_core.tables.workbooks import file_and_sheet
from tfrecords_spec.lake import Lake, open_local
from tfrecords_spec.manifest import StoredFile

LAKE_MARKER = ".hetev-lake"
"""Written first, so that what a killed first build leaves is known to be ours."""


def absolute(path: str) -> str:
    if is_in_memory(path):
        return path
    return path.rstrip("/") if is_url(path) else os.path.abspath(path)  # noqa: PTH100  (links stay as they are)


def is_url(path: str) -> bool:
    return "://" in path


def open_file(path: str, access: Access | None = None) -> BinaryIO:
    """An Opener for Lake.open."""
    return cloud_storage().open_object(path, access) if is_url(path) else open_local(path)


def open_lake(path: str) -> Lake:
    """A lake in a local folder or at a URL such as gs://bucket/lake."""
    return Lake.open(path, partial(open_file, access=current_access()) if is_url(os.fspath(path)) else open_file)


def list_files(path: str) -> dict[str, int]:
    """The size of each file that a path names: the file itself, all below a folder, or a pattern's matches."""
    if is_in_memory(path):
        return {path: table_in_memory(path).get_total_buffer_size()}
    workbook, sheet = file_and_sheet(path)
    if sheet:
        return {f"{file}#{sheet}": size for file, size in list_files(workbook).items()}
    if is_url(path):
        return {url: listed.size for url, listed in sorted(cloud_storage().list_objects(path).items())}
    roots = [path] if Path(path).exists() else glob.glob(path)  # noqa: PTH207
    below = [
        Path(folder, name) for root in roots for folder, _, names in os.walk(root, followlinks=True) for name in names
    ]
    return {str(file): file.stat().st_size for file in sorted([*map(Path, roots), *below]) if file.is_file()}


def visible_files(path: str) -> dict[str, int]:
    """Without hidden files, a .gz that lies beside its unpacked file, or a lake that was built inside the folder."""
    files = list_files(path)
    folders = [file.removesuffix(LAKE_MARKER) for file in files if Path(file).name == LAKE_MARKER]
    lakes = tuple(folder for folder in folders if Path(folder) != Path(path))
    return {
        file: size
        for file, size in files.items()
        if not (
            is_hidden(path, file) or file.startswith(lakes) or (file.lower().endswith(".gz") and file[:-3] in files)
        )
    }


def entries(folder: str) -> set[str]:
    """The names directly in a folder, if there is one."""
    if is_url(folder):
        return cloud_storage().entries(folder)
    return {path.name for path in Path(folder).iterdir()} if Path(folder).is_dir() else set()


def is_hidden(source: str, file: str) -> bool:
    """Whether a file below `source` is, or lies in, one of those that macOS, editors and Spark leave."""
    below = Path(file).parts[len(Path(source).parts) :]
    return any(part.startswith((".", "_", "~$")) for part in below)


def beside(path: str, name: str) -> str:
    """A sibling of a file or folder."""
    return f"{path.rstrip('/').rpartition('/')[0]}/{name}" if is_url(path) else str(Path(path).with_name(name))


def write_file(path: str, chunks: Iterable[Any]) -> None:
    """Readers see the whole file or none of it, even if two workers write it at once."""
    if is_url(path):
        cloud_storage().write(path, b"".join(chunks))
        return
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        file.writelines(chunks)


def store(lake: str, path: str, chunks: Iterable[bytes]) -> StoredFile:
    """Writes a file of a lake, and returns its entry for the manifest."""
    size = crc = 0

    def measured() -> Iterator[bytes]:
        nonlocal size, crc
        for chunk in chunks:
            size, crc = size + len(chunk), google_crc32c.extend(crc, chunk)
            yield chunk

    write_file(f"{lake}/{path}", measured())
    return StoredFile(path, size, crc)


def remove(paths: Sequence[str]) -> None:
    """Files, or local folders with all in them."""
    if paths and is_url(paths[0]):
        cloud_storage().delete(paths)
        return
    for path in map(Path, paths):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def remove_folder(folder: str) -> None:
    remove(list(list_files(folder)) if is_url(folder) else [folder])


def cloud_storage() -> ModuleType:
    """Imported late, as Google's client takes a second that local work need not wait."""
    from beam_jobs.cloud import storage

    return storage
