"""How long work says what it is doing. The library only keeps the list of open steps, and a display draws it.

>>> with step("Reading notes", total=2) as reading:
...     reading.advance()
"""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Step:
    """A piece of work that is under way. Its owner may change any field."""

    description: str
    total: float | None = None  # None while unknown
    done: float = 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount

    def __str__(self) -> str:
        if self.total:
            return f"{self.description} {self.done / self.total:.0%}"
        return f"{self.description} {self.done:,.0f}" if self.done else self.description


Display = Callable[[Sequence[Step]], None]
"""Draws the open steps, the outermost first."""

# One list for the process, like the screen that shows it. Beam pickles what it runs, so nothing could be handed down.
_open_steps: list[Step] = []
_stages: dict[str, Step] = {}
_displays: list[Display] = []


@contextmanager
def step(description: str, total: float | None = None) -> Iterator[Step]:
    """Yields a Step that is shown until the block ends."""
    with _default_display():
        opened = Step(description, total)
        _open_steps.append(opened)
        try:
            yield opened
        finally:
            _open_steps.remove(opened)
            if not _open_steps:
                _stages.clear()


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yields the items, and counts each as done once the next is asked for."""
    with step(description, total or length_hint(items) or None) as counting:
        for item in items:
            yield item
            counting.advance()


def advance(stage: str, share: float) -> None:
    """Says that another `share`, from 0 to 1, of a pipeline's stage is done. Only the newest stage is shown."""
    _stages.setdefault(stage, Step(stage, total=1)).advance(share)


def open_steps() -> list[Step]:
    """What is under way now, the outermost first."""
    newest_stage = list(_stages.values())[-1:]
    return [*_open_steps, *newest_stage]


@contextmanager
def show_progress(display: Display, every_seconds: float = 0.25) -> Iterator[None]:
    """Calls `display` with the open steps, from a thread, until the block ends.

    Example:
        >>> with show_progress(lambda steps: print(*steps), every_seconds=60):
        ...     pass  # the long work
    """
    stopped = threading.Event()

    def keep_drawing() -> None:
        while not stopped.wait(every_seconds):
            display(open_steps())

    drawer = threading.Thread(target=keep_drawing, daemon=True)
    _displays.append(display)
    drawer.start()
    try:
        yield
    finally:
        stopped.set()
        drawer.join()  # Python aborts if it exits while another thread is writing to stderr.
        _displays.remove(display)


def _default_display() -> AbstractContextManager[None]:
    in_notebook = "ipykernel" in sys.modules
    return _notebook_display() if in_notebook and not _displays else nullcontext()


@contextmanager
def _notebook_display() -> Iterator[None]:
    """A few lines under the cell, which vanish when the work is done. They need no widget extension."""
    from IPython.display import DisplayHandle

    lines = DisplayHandle()
    lines.display({"text/plain": ""}, raw=True)

    def draw(steps: Sequence[Step]) -> None:
        lines.update({"text/plain": "\n".join(map(str, steps))}, raw=True)

    try:
        with show_progress(draw, every_seconds=0.5):
            yield
    finally:
        draw([])
