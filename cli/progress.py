"""Progress: bars on a terminal, and a line now and then in a log."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar, cast

from rich import progress
from rich.console import Console

from beam_jobs.progress import LOGGER

_QUIET_SECONDS = 15

T = TypeVar("T")


@contextmanager
def progress_bars() -> Iterator[progress.Progress]:
    """The steps that readers and pipelines report get bars too."""
    console, steps, stopped = Console(stderr=True), dict[str, progress.TaskID](), threading.Event()
    amount = progress.TaskProgressColumn("{task.percentage:.0f}%", "{task.fields[count]}", markup=False)
    bars = _Bars(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        amount,
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    )

    def show_step(record: logging.LogRecord) -> bool:
        step, share = cast(tuple[str, float], record.args)
        if step not in steps:
            for earlier in steps.values():
                bars.update(earlier, visible=False)
            steps[step] = bars.add_task(step, total=1)
        bars.advance(steps[step], share)
        return False

    def keep_a_log() -> None:
        while not stopped.wait(_QUIET_SECONDS):
            if parts := [f"{task.description} {amount.render(task).plain}".strip() for task in bars.unfinished()]:
                console.print(f"... {'; '.join(parts)}", markup=False, highlight=False, soft_wrap=True)

    LOGGER.setLevel(logging.DEBUG)
    LOGGER.addFilter(show_step)
    keeper = threading.Thread(target=keep_a_log, daemon=True)
    if bars.disable:
        keeper.start()
    try:
        with bars:
            yield bars
    finally:
        stopped.set()
        if bars.disable:
            keeper.join()  # Python aborts if it exits while another thread is writing to stderr.
        LOGGER.removeFilter(show_step)
        LOGGER.setLevel(logging.NOTSET)


class _Bars(progress.Progress):
    def track(self, sequence: Iterable[T], *, description: str) -> Iterator[T]:  # type: ignore[override]
        """Unlike rich's own, it counts in a log too, and leaves no bar behind."""
        bar = self.add_task(description, total=length_hint(sequence) or None)
        for item in sequence:
            yield item
            self.advance(bar)
        self.remove_task(bar)

    def unfinished(self) -> list[progress.Task]:
        tasks = [task for task in self.tasks if task.visible and task.percentage < 99.99]
        for task in tasks:
            task.fields["count"] = f"{task.completed:,.0f}" if task.completed else ""
        return tasks

    def get_renderables(self) -> Iterator[progress.RenderableType]:
        yield self.make_tasks_table(self.unfinished())
