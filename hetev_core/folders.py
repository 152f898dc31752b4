"""Files and folders that hold patient data: private to their owner, and published whole or not at all."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from hetev_core.errors import NO_ROOM, DataError

_GITIGNORE, _RECIPE = ".gitignore", ".recipe"


def make_private(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    (ignore := folder / _GITIGNORE).touch()
    if not ignore.stat().st_size:  # writing it again on a full disk would empty it
        with naming(folder):
            ignore.write_text("*\n")


@contextmanager
def naming(place: Path | str) -> Iterator[None]:
    """A failed write does not say where it was, or else names a draft that means nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(place)) from None
        raise


@contextmanager
def replacing(file: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yields a draft that takes the place of `file` once the block has succeeded, even if two write it at once."""
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}.tmp")
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with naming(file):
            draft.touch(0o600)
            yield draft
            if durable:
                _flush(draft)
            draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def only_writer(folder: Path, inside: str = "") -> Iterator[None]:
    """Refuses a second process that would write `folder`, or that entry in it. The lock dies with its process."""
    lock = FileLock(file := _beside(folder / inside, "lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise DataError(f"Another hetev command is writing {folder}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        file.unlink(missing_ok=True)  # while it is held: filelock never settles for a file that has lost its name
        lock.release()


@contextmanager
def publishing(
    folder: Path, marker: str, *, overwrite: bool, resumable: bool = False, resume: bool = False, durable: bool = True
) -> Iterator[Path]:
    """Yields a draft folder that takes the place of `folder` once the block has succeeded.

    Only an empty folder, or one that holds the file `marker`, is ever replaced. A `resumable` draft outlives a failure
    and is handed to the next attempt. Its hidden files are working matter, and are not published.
    Unless `durable`, the files in its subfolders are not synced to the disk, which takes long for thousands.
    """
    target, draft, replaced = folder.resolve(), _beside(folder, "incomplete"), _beside(folder, "replaced")
    with only_writer(folder):
        if replaced.exists() and not target.exists():  # a process died between the two renames below
            replaced.rename(target)
        overwrite = overwrite or (resume and was_interrupted(folder))  # that draft was begun with leave to overwrite
        _check_replaceable(folder, marker, overwrite)
        _remove(replaced)
        if not resumable:
            if not overwrite:
                _check_no_interrupted_run(draft)
            _remove(draft)
        try:
            with naming(folder):
                make_private(draft)
                yield draft
        except BaseException:
            if not (resumable and _holds_work(draft)):
                _remove(draft)
            raise
        _check_replaceable(folder, marker, overwrite)  # again: training takes long enough for that to change
        for hidden in list(draft.rglob(".*")) if resumable else ():
            if hidden.name != _GITIGNORE:
                _remove(hidden)
        for file in draft.rglob("*") if durable else draft.iterdir():
            if file.is_file():
                _flush(file)
        if target.exists():
            target.rename(replaced)
        draft.rename(target)
        _remove(replaced)


def was_interrupted(folder: Path, other_than: object = None) -> bool:
    """Whether `folder` has an unfinished draft. One that was begun with the recipe `other_than` does not count."""
    draft = _beside(folder, "incomplete")
    return draft.exists() and not _began_with(draft, other_than)


def continue_or_restart(draft: Path, recipe: object, *, overwrite: bool, spared: Path | None = None) -> None:
    """Keeps a resumable draft that this version of hetev began with the same `recipe`.

    Any other is emptied, but for `spared`. One that holds work is emptied only with `overwrite`.
    """
    if _began_with(draft, recipe):
        return
    if not overwrite:
        _check_no_interrupted_run(draft, spared)
    for entry in draft.iterdir():
        if entry not in (draft / _GITIGNORE, spared):
            _remove(entry)
    with replacing(draft / _RECIPE) as file:
        file.write_bytes(_digest(recipe))


def _began_with(draft: Path, recipe: object) -> bool:
    return (draft / _RECIPE).exists() and (draft / _RECIPE).read_bytes() == _digest(recipe)


def _digest(recipe: object) -> bytes:
    return hashlib.sha256(repr((version("hetev"), recipe)).encode()).digest()


def _holds_work(draft: Path, spared: Path | None = None) -> bool:
    files = (path for path in draft.rglob("*") if path.is_file() and path.name not in (_GITIGNORE, _RECIPE))
    return any(not (spared and file.is_relative_to(spared)) for file in files)


def _check_no_interrupted_run(draft: Path, spared: Path | None = None) -> None:
    if (draft / _RECIPE).exists() and _holds_work(draft, spared):
        raise DataError(
            f"The interrupted run in {draft} had other settings or other data. Repeat its command to finish it, "
            "choose another --out, or pass --overwrite to discard it."
        )


def _check_replaceable(folder: Path, marker: str, overwrite: bool) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        if not (folder / marker).exists():
            raise DataError(f"{folder} exists and holds no {marker}, so it is left alone. Choose another --out.")
        if not overwrite:
            raise DataError(f"{folder} exists. Pass --overwrite to replace it, or choose another --out.")


def _beside(folder: Path, role: str) -> Path:
    folder = folder.resolve()
    return folder.parent / f".{folder.name}.{role}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """Puts a file's content on the disk before it gets its final name, so that a power cut cannot leave it empty."""
    with path.open("r+b") as file:  # Windows syncs only a file that is open for writing
        os.fsync(file.fileno())
