"""Options as Python and the command line give them: checked, and brought to one form."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from hetev_core.errors import DataError
from hetev_core.tables import table_path

DEFAULT_LAKE = "lake"
_RANGES = {
    "seed": (0, 2**31 - 1),
    "epochs": (1, 1_000_000),
    "min_count": (1, 1_000_000),
    "units": (1, 2048),
    "networks": (1, 10),
    "folds": (2, 1_000_000),
}


def flag(name: str) -> str:
    """`min_count` is `--min-count` in a message."""
    return "--" + name.replace("_", "-")


def as_list(given: Any) -> list[Any]:
    """A repeatable option takes nothing, one value or a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def location(given: Any) -> str:
    """The path of a file, or of a lake or run that hetev returned."""
    path = given if isinstance(given, str | os.PathLike) else getattr(given, "path", None)
    if path is None:
        raise DataError(f"A path is needed here, and this is a {type(given).__name__}.")
    return os.fspath(path)


def source_path(given: Any, what: str) -> AbstractContextManager[str]:
    """The name under which readers find a path, a lake or a table in memory, for the length of a `with` block."""
    return table_path(given, what)


def as_paths(given: Any) -> list[Path]:
    return [Path(location(each)) for each in as_list(given)]


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the options that are at their defaults, and checks the ranges of the rest."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    given = {name: value for name, value in given.items() if as_list(value)}
    if "lake" in given and location(given["lake"]) == DEFAULT_LAKE:
        del given["lake"]
    for name, (least, most) in _RANGES.items():
        if name in given and not least <= given[name] <= most:
            raise DataError(f"{flag(name)} is from {least} to {most:,}, and got {given[name]}.")
    if given.get("learning_rate", 1) <= 0:
        raise DataError(f"--learning-rate must be over 0, and got {given['learning_rate']}.")
    if given.get("preset", "default") not in ("default", "paper"):
        raise DataError(f"--preset is default or paper, and got {given['preset']}.")
    return given


def refuse_unused(given: Mapping[str, Any], names: Iterable[str], because: str) -> None:
    """Stops at the first of those options that was given."""
    for name in names:
        if name in given:
            raise DataError(f"{flag(name)} would do nothing: {because}. Leave it out.")
