"""The forms that the event workflows' arguments may take."""

import os
from collections.abc import Iterable
from typing import Any

from beam_jobs.files import open_lake
from tfrecords_spec.lake import Lake


def as_lake(lake: Any) -> Lake:
    """Opens a lake's path or URL, or what `hetev.preprocess` returned."""
    return open_lake(os.fspath(getattr(lake, "path", lake)))


def as_list(values: str | Iterable[str] | None) -> list[str]:
    """A repeatable option takes one value or several."""
    return [values] if isinstance(values, str) else list(values or ())
