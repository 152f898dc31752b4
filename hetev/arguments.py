"""The forms that the event workflows' arguments may take."""

import os
from collections.abc import Iterable
from typing import Any

import msgspec

from beam_jobs.files import open_file, open_lake
from hetev_core.tables import Reading
from tfrecords_spec.lake import Lake
from tfrecords_spec.manifest import MANIFEST


def as_lake(lake: Any) -> Lake:
    """Opens a lake's path or URL, or what `hetev.preprocess` returned."""
    return open_lake(os.fspath(lake))


def is_lake(source: Any) -> bool:
    """Whether a source is a lake, and not raw records."""
    if isinstance(source, Lake):
        return True
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        with open_file(f"{os.fspath(source).rstrip('/')}/{MANIFEST}") as file:
            return b'"format_version"' in file.read(200)
    except (FileNotFoundError, NotADirectoryError):
        return False


def flag(option: str) -> str:
    """A keyword argument as the command line spells it."""
    return "SOURCE" if option == "source" else f"--{option.replace('_', '-')}"


def as_list(values: str | Iterable[str] | None) -> list[str]:
    """A repeatable option takes one value or several."""
    return [values] if isinstance(values, str) else list(values or ())


def concept_rows(concepts: Any, reading: Reading) -> list[dict[str, str | None]]:
    """The rows of a `--concepts` file or frame, as a run records them."""
    if concepts is None:
        return []
    from hetev.concept_files import read_concepts

    return msgspec.to_builtins(read_concepts(concepts, reading))
