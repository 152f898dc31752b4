"""Folders that hold patient data: private to their owner, ignored by git, and published whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tfrecords_spec.errors import DataError


def make_private(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    (folder / ".gitignore").write_text("*\n")


@contextmanager
def only_writer(folder: Path) -> Iterator[None]:
    """Refuses a second process that would write `folder`. The lock dies with its process."""
    lock = FileLock(_beside(folder, "lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise DataError(f"Another hetev command is writing {folder}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def publishing(folder: Path, marker: str, *, overwrite: bool, resume: bool = False) -> Iterator[Path]:
    """Yields a draft folder that takes the place of `folder` once the block has succeeded.

    Only an empty folder, or one that holds the file `marker`, is ever replaced. A draft outlives a failure, and
    `resume` continues in it.
    """
    draft, replaced = _beside(folder, "incomplete"), _beside(folder, "replaced")
    with only_writer(folder):
        if replaced.exists() and not folder.exists():  # a process died between the two renames below
            replaced.rename(folder)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            if not (folder / marker).exists():
                raise DataError(f"{folder} exists and holds no {marker}, so it is left alone. Choose another --out.")
            if not (overwrite or (resume and draft.exists())):  # that draft was begun with leave to overwrite
                raise DataError(f"{folder} exists. Pass --overwrite to replace it, or choose another --out.")
        shutil.rmtree(replaced, ignore_errors=True)
        if not resume:
            shutil.rmtree(draft, ignore_errors=True)
        make_private(draft)
        yield draft
        if folder.exists():
            folder.rename(replaced)
        draft.rename(folder)
        shutil.rmtree(replaced, ignore_errors=True)


def _beside(folder: Path, role: str) -> Path:
    folder = folder.resolve()
    return folder.with_name(f".{folder.name}.{role}")
