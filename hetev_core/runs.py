"""A run folder's record, run.json: its version, its kind, and a checksum of each file that the model reads."""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import google_crc32c
import msgspec

from hetev_core.errors import DataError
from hetev_core.folders import replacing
from hetev_core.old_runs import upgrade_format_1

FORMAT_VERSION = 2
RECORD = "run.json"
REMEDY = "Restore it from a copy, or train again with --overwrite."
T = TypeVar("T")


class Record(msgspec.Struct, kw_only=True):
    """What every run.json holds. Each kind of run adds its own fields in a subclass."""

    kind: str
    format_version: int = FORMAT_VERSION
    checksums: dict[str, int] = {}  # CRC-32C, by the file's path in the folder


def read_kind(folder: Path) -> str:
    """Says which kind of run a folder holds, such as "events" or "tagger"."""
    return _read_header(folder).kind


def read_record(folder: Path, kind: str, shape: type[T], wanted: str) -> T:
    """Reads a run's record, of any released format, into today's `shape`.

    Args:
        folder: The run folder.
        kind: The kind of run that it must hold.
        shape: The record's class.
        wanted: That kind in words, for the error.
    """
    header = _read_header(folder)
    if header.kind != kind:
        raise DataError(f"{folder} holds no {wanted}: its kind is {header.kind!r}.")
    if header.format_version == FORMAT_VERSION:
        return read_json(folder / RECORD, shape)
    fields = read_json(folder / RECORD, dict[str, Any])
    try:
        return msgspec.convert(upgrade_format_1(folder, fields), shape)
    except (msgspec.ValidationError, AttributeError, KeyError, TypeError, ZeroDivisionError) as error:
        raise DataError(f"{folder / RECORD} is damaged ({error}). {REMEDY}") from None


class _Header(msgspec.Struct):
    format_version: int
    kind: str


def _read_header(folder: Path) -> _Header:
    if not (folder / RECORD).is_file():
        problem = f"is not a run folder: it has no {RECORD}" if folder.exists() else "does not exist"
        raise DataError(f"{folder} {problem}. Name a folder that `hetev train` wrote.")
    header = read_json(folder / RECORD, _Header)
    if not 1 <= header.format_version <= FORMAT_VERSION:
        raise DataError(f"{folder / RECORD} has format version {header.format_version}. Upgrade hetev to read it.")
    return header


def require_known_model(folder: Path, model: str, known: Container[str]) -> None:
    if model not in known:
        raise DataError(f"{folder} holds a model that this version of hetev lacks: {model!r}.")


def read_json(path: Path, shape: type[T]) -> T:
    """Reads a JSON file of a run folder, and checks it against `shape`."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{path} is damaged ({error}). {REMEDY}") from None


def write_json(path: Path, content: object) -> None:
    """Writes a JSON file, whole or not at all."""
    with replacing(path, durable=False) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def checksums(folder: Path) -> dict[str, int]:
    """The checksum of each file in a folder, but for hidden files and the record that will hold the result."""
    found = {}
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        hidden = any(part.startswith(".") for part in name.parts)
        if file.is_file() and not hidden and name != Path(RECORD):
            found[name.as_posix()] = google_crc32c.value(file.read_bytes())
    return found


def verify(folder: Path, expected: Mapping[str, int]) -> None:
    """Stops at the first of a record's files that is missing or differs from its checksum."""
    for name, checksum in expected.items():
        file = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise DataError(f"{folder / RECORD} names a file outside its folder. {REMEDY}")
        if not file.is_file() or google_crc32c.value(file.read_bytes()) != checksum:
            raise DataError(f"{file} is {'damaged' if file.exists() else 'missing'}. {REMEDY}")


@contextmanager
def restoring(folder: Path) -> Iterator[None]:
    """Files can pass their checksums and still not fit together, and each library has its own errors for that."""
    try:
        yield
    except (DataError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{folder} holds a model that cannot be loaded ({type(error).__name__}). {REMEDY}") from error
