"""Progress: bars on a terminal, and a line now and then in a log."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from hetev_core.progress import Step, show_progress

_QUIET_SECONDS = 15

T = TypeVar("T")


@contextmanager
def shown_progress() -> Iterator[None]:
    """Shows the library's open steps on standard error until the block ends."""
    console = Console(stderr=True, markup=False, highlight=False)

    def log_line(steps: Sequence[Step]) -> None:
        if steps:
            console.print(f"... {'; '.join(map(str, steps))}", soft_wrap=True)

    if not console.is_terminal:
        with show_progress(log_line, _QUIET_SECONDS):
            yield
        return
    with (
        Live(console=console, transient=True, auto_refresh=False) as live,
        show_progress(lambda steps: live.update(_bars(steps), refresh=True)),
    ):
        yield


def _bars(steps: Sequence[Step]) -> Table:
    table = Table.grid(padding=(0, 1))
    for step in steps:
        table.add_row(ProgressBar(step.total, step.done, width=30), Text(str(step)))
    return table


@contextmanager
def progress_bars() -> Iterator[progress.Progress]:
    """The steps that readers and pipelines report get bars too."""
    console, stopped = Console(stderr=True), threading.Event()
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

    def keep_a_log() -> None:
        while not stopped.wait(_QUIET_SECONDS):
            if parts := [f"{task.description} {amount.render(task).plain}".strip() for task in bars.unfinished()]:
                console.print(f"... {'; '.join(parts)}", markup=False, highlight=False, soft_wrap=True)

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
