"""Progress: bars on a terminal, and a line now and then in a log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from hetev_core.progress import Step, show_progress

_QUIET_SECONDS = 15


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
