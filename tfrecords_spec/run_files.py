"""What the run folders of event and text models share: JSON files, a versioned record, and checksums."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from tfrecords_spec.errors import DataError
from tfrecords_spec.folders import replacing

FORMAT_VERSION = 1
RECORD = "run.json"
_REMEDY = "Restore it from a copy, or train again with --overwrite."

T = TypeVar("T")


class _Header(msgspec.Struct):
    format_version: int
    kind: str


def read_record(folder: Path, kind: str, shape: type[T], wanted: str) -> T:
    """`wanted` names that kind of run for the user."""
    if not (folder / RECORD).is_file():
        problem = f"is not a run folder: it has no {RECORD}" if folder.exists() else "does not exist"
        raise DataError(f"{folder} {problem}. Name a folder that `hetev train` wrote.")
    header = read_json(folder / RECORD, _Header)
    if header.format_version != FORMAT_VERSION:
        raise DataError(f"{folder} has format version {header.format_version}. Upgrade hetev to read it.")
    if header.kind != kind:
        raise DataError(f"{folder} holds no {wanted}: its kind is {header.kind!r}.")
    return read_json(folder / RECORD, shape)


def require_known_model(folder: Path, model: str, known: Container[str]) -> None:
    if model not in known:
        raise DataError(f"{folder} holds a model that this version of hetev lacks: {model!r}.")


def read_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{path} is damaged ({error}). {_REMEDY}") from None


def write_json(path: Path, content: object) -> None:
    with replacing(path, durable=False) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def checksums(folder: Path, digest: Callable[[bytes], T]) -> dict[str, T]:
    """Of the files so far, but for hidden ones and the record that will hold the checksums."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path != folder / RECORD)
    visible = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return {name.as_posix(): digest((folder / name).read_bytes()) for name in visible}


def verify(folder: Path, expected: Mapping[str, T], digest: Callable[[bytes], T]) -> None:
    for name, checksum in expected.items():
        file = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise DataError(f"{folder / RECORD} names a file outside its folder. {_REMEDY}")
        if not file.is_file() or digest(file.read_bytes()) != checksum:
            raise DataError(f"{file} is {'damaged' if file.exists() else 'missing'}. {_REMEDY}")


@contextmanager
def restoring(folder: Path) -> Iterator[None]:
    """Files can pass their checksums and still not fit together, and each library has its own errors for that."""
    try:
        yield
    except (DataError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{folder} holds a model that cannot be loaded ({type(error).__name__}). {_REMEDY}") from error
