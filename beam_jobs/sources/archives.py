"""Data sets of many small files, as they are downloaded: loose, in a .tar.gz or in a .zip."""

import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath

from isal import igzip

from beam_jobs.files import open_file
from hetev_core.errors import DataError
from hetev_core.tables import named_errors

MOST_BYTES = 512 << 20
"""Of one file or archive, unpacked, as each is held in memory. A set of PhysioNet 2012 has about 30 MB."""

_INSIDE = "!/"


def zip_listing(path: str) -> dict[str, int]:
    """The size of each file in a .zip, under a name that `contents` can read."""
    with _archive_errors(path), open_file(path) as file, zipfile.ZipFile(file) as archive:
        return {f"{path}{_INSIDE}{entry.filename}": entry.file_size for entry in _visible(archive)}


def contents(paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Each path with the file's bytes. A path may be one from `zip_listing`."""
    with ExitStack() as stack:
        opened: dict[str, zipfile.ZipFile] = {}
        for path in paths:
            outer, _, inner = path.partition(_INSIDE) if f".zip{_INSIDE}" in path.lower() else (path, "", "")
            with _archive_errors(outer):
                if inner and outer not in opened:
                    opened[outer] = stack.enter_context(zipfile.ZipFile(stack.enter_context(open_file(outer))))
                with opened[outer].open(inner) if inner else open_file(path) as file:
                    content = _within_limit(path, file.read(MOST_BYTES + 1))
            yield path, content


def members(path: str, content: bytes, wanted: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file in a .zip or .tar.gz whose name has the pattern."""
    with _archive_errors(path):
        if path.lower().endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                entries = [entry for entry in _visible(archive) if wanted.search(entry.filename)]
                if sum(entry.file_size for entry in entries) > MOST_BYTES:
                    raise _too_large(path)
                for entry in entries:
                    yield f"{path}/{entry.filename}", archive.read(entry)
            return
        content = _within_limit(path, igzip.open(io.BytesIO(content)).read(MOST_BYTES + 1))
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            for member in tar:
                if member.isfile() and wanted.search(member.name):
                    yield f"{path}/{member.name}", content[member.offset_data : member.offset_data + member.size]


def _visible(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without folders, and the hidden files that macOS adds."""
    return [
        entry
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
        if not entry.is_dir() and not any(part.startswith((".", "_")) for part in PurePosixPath(entry.filename).parts)
    ]


def _within_limit(path: str, content: bytes) -> bytes:
    if len(content) > MOST_BYTES:
        raise _too_large(path)
    return content


def _too_large(path: str) -> DataError:
    return DataError(f"{path} holds over {MOST_BYTES >> 20} MB, which is the limit. Unpack it, and name the folder.")


@contextmanager
def _archive_errors(path: str) -> Iterator[None]:
    try:
        with named_errors(path):
            yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise DataError(f"{path} is damaged ({error}). Download or copy it again.") from None
