"""Finds run folders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from clinical_text import case_lists
from hetev_core.errors import DataError
from hetev_core.runs import RECORD, read_json, read_kind, read_record

T = TypeVar("T")
EXTRACTION = "extraction"  # the kind of a folder that `hetev extract` wrote, which has no run.json


@dataclass(frozen=True)
class Run:
    folder: Path
    kind: str
    name: str  # the folder's name, or its path where another run has that name too

    def read(self, shape: type[T], file: str = RECORD) -> T:
        """One of the run's JSON files, checked against `shape`."""
        if file == RECORD:
            return read_record(self.folder, self.kind, shape, self.kind)
        return read_json(self.folder / file, shape)


def find_runs(paths: Sequence[Path]) -> list[Run]:
    """Each path is a run, or a folder of runs. A run named twice counts once."""
    folders: dict[Path, Path] = {}  # as the user wrote it, by where it really is
    for path in paths:
        if not path.is_dir():
            raise DataError(f"There is no folder {path}. Name a run folder, or make one with `hetev train helstm`.")
        found = [path] if _is_run(path) else sorted(filter(_is_run, path.glob("[!.]*")))
        if not found:
            raise DataError(f"{path} holds no finished run (no {RECORD}). Make one with `hetev train helstm`.")
        folders |= {folder.resolve(): folder for folder in found}
    names = [real.name for real in folders]
    return [
        Run(folder, _kind(folder), real.name if names.count(real.name) == 1 else str(folder))
        for real, folder in folders.items()
    ]


def _is_run(folder: Path) -> bool:
    return (folder / RECORD).exists() or (folder / case_lists.RECORD).exists()


def _kind(folder: Path) -> str:
    return read_kind(folder) if (folder / RECORD).exists() else EXTRACTION
