"""Progress reports. Beam pickles what it runs, so they reach the command through a logger, as on Dataflow."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

_LOGGER = logging.getLogger(__name__)
_QUIET_SECONDS = 10


def advance(step: str, share: float) -> None:
    """Another `share`, from 0 to 1, of a step is done."""
    _LOGGER.debug("%s advanced by %.3f", step, share)


@contextmanager
def showing_progress() -> Iterator[None]:
    """A bar for each step on a terminal. In a log file, a line every few seconds."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    steps: dict[str, TaskID] = {}
    last_line = time.monotonic()

    def show(record: logging.LogRecord) -> bool:
        nonlocal last_line
        step, share = cast(tuple[str, float], record.args)
        if step not in steps:
            steps[step] = bars.add_task(step, total=1)
        bars.advance(steps[step], share)
        if not console.is_terminal and time.monotonic() - last_line > _QUIET_SECONDS:
            last_line = time.monotonic()
            console.print(f"{step}: {bars.tasks[steps[step]].percentage:.0f}%")
        return False

    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        _LOGGER.setLevel(logging.DEBUG)
        _LOGGER.addFilter(show)
        try:
            yield
        finally:
            _LOGGER.removeFilter(show)
            _LOGGER.setLevel(logging.NOTSET)
