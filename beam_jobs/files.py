"""All file access. URLs go through Beam's FileSystems; local paths skip it, as its import takes seconds."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import google_crc32c

from hetev_core.errors import DataError
from hetev_core.folders import replacing
from hetev_core.tables.frames import is_in_memory, table_in_memory
from hetev_core.tables.workbooks import file_and_sheet
from tfrecords_spec.lake import Lake, open_local
from tfrecords_spec.manifest import StoredFile

_AS_IS = {"compression_type": "uncompressed"}  # Beam's own gunzip takes a truncated file for a whole one.


def absolute(path: str) -> str:
    if is_in_memory(path):
        return path
    return path.rstrip("/") if is_url(path) else os.path.abspath(path)  # noqa: PTH100  (links stay as they are)


def is_url(path: str) -> bool:
    return "://" in path


def open_file(path: str) -> BinaryIO:
    """An Opener for Lake.open."""
    if not is_url(path):
        return open_local(path)
    if not _beam(path).exists(path):
        raise FileNotFoundError(f"There is no file {path}")
    return _beam(path).open(path, **_AS_IS)


def open_lake(path: str) -> Lake:
    """A lake in a local folder or at a URL such as gs://bucket/lake."""
    return Lake.open(path, open_file)


def list_files(path: str) -> dict[str, int]:
    """The size of each file that a path names: the file itself, all below a folder, or a pattern's matches."""
    if is_in_memory(path):
        return {path: table_in_memory(path).get_total_buffer_size()}
    workbook, sheet = file_and_sheet(path)
    if sheet:
        return {f"{file}#{sheet}": size for file, size in list_files(workbook).items()}
    if is_url(path):
        found = _beam(path).match([path, f"{path.rstrip('/')}/**"])
        listed = {file.path: file.size_in_bytes for result in found for file in result.metadata_list}
        return {name: size for name, size in sorted(listed.items()) if not name.endswith("/")}
    roots = [path] if Path(path).exists() else glob.glob(path)  # noqa: PTH207
    below = [
        Path(folder, name) for root in roots for folder, _, names in os.walk(root, followlinks=True) for name in names
    ]
    return {str(file): file.stat().st_size for file in sorted([*map(Path, roots), *below]) if file.is_file()}


def visible_files(path: str) -> dict[str, int]:
    """Without hidden files, or a .gz that lies beside its unpacked file."""
    files = list_files(path)
    return {
        file: size
        for file, size in files.items()
        if not is_hidden(path, file) and not (file.lower().endswith(".gz") and file[:-3] in files)
    }


def is_hidden(source: str, file: str) -> bool:
    """Whether a file below `source` is, or lies in, one of those that macOS, editors and Spark leave."""
    below = Path(file).parts[len(Path(source).parts) :]
    return any(part.startswith((".", "_", "~$")) for part in below)


def beside(path: str, name: str) -> str:
    """A sibling of a file or folder."""
    return f"{path.rstrip('/').rpartition('/')[0]}/{name}" if is_url(path) else str(Path(path).with_name(name))


def write_file(path: str, chunks: Iterable[Any], *, durable: bool = True) -> None:
    """Readers see the whole file or none of it, even if two workers write it at once."""
    if is_url(path):
        content = b"".join(chunks)  # An upload that an error closes early would be published.
        with _beam(path).create(path, **_AS_IS) as file:
            file.write(content)
        return
    with replacing(Path(path), durable=durable) as draft, draft.open("wb") as file:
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


def remove(path: str) -> None:
    """A file, or a folder with all in it."""
    if is_url(path):
        if files := list(list_files(path)):
            _beam(path).delete(files)
    elif Path(path).is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        Path(path).unlink(missing_ok=True)


def _beam(url: str) -> Any:
    from apache_beam.io.filesystems import FileSystems

    try:
        FileSystems.get_filesystem(url)
    except ValueError:
        raise DataError(f"{url} is on no file system that Beam knows. Use a local path or gs://bucket/path.") from None
    return FileSystems
