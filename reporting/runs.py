"""Finds run folders and reads their JSON files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from reporting.errors import REMEDY, ReportError

FORMAT_VERSION = 1
RECORD = "run.json"
T = TypeVar("T")


class _Header(msgspec.Struct):
    format_version: int
    kind: str


@dataclass(frozen=True)
class Run:
    folder: Path
    kind: str

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def read(self, shape: type[T], file: str = RECORD) -> T:
        """The file's JSON, checked against `shape`, which need name only the fields that its reader uses."""
        return _read_json(self.folder / file, shape)


def find_runs(paths: Sequence[Path]) -> list[Run]:
    """Each path is a run, or a folder of runs. A run named twice counts once."""
    folders: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            raise ReportError(f"There is no folder {path}. Name a run folder, or make one with `hetev train helstm`.")
        found = [path] if (path / RECORD).exists() else sorted(file.parent for file in path.glob(f"[!.]*/{RECORD}"))
        if not found:
            raise ReportError(f"{path} holds no finished run (no {RECORD}). Make one with `hetev train helstm`.")
        folders |= {folder.resolve(): folder for folder in found}
    runs = []
    for folder in folders.values():
        header = _read_json(folder / RECORD, _Header)
        if header.format_version != FORMAT_VERSION:
            raise ReportError(f"{folder / RECORD} has format {header.format_version}. Upgrade hetev to read it.")
        runs.append(Run(folder, header.kind))
    return runs


def _read_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ReportError(f"{path} is damaged ({error}). {REMEDY}") from None
