"""`hetev.demo`, and the small invented hospital that it runs on."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Demo(NamedTuple):
    """The three pages that the demo wrote."""

    report: Path
    explanation: Path
    review: Path


def demo(folder: str | os.PathLike[str] = "hetev-demo", *, on_command: Callable[[str], object] | None = None) -> Demo:
    """Invents a small hospital, and runs every part of hetev on it.

    Args:
        folder: Where everything is written. A rerun replaces the demo's own files and leaves any others.
        on_command: Is given each step before it runs, as the shell command that would do the same.

    Returns:
        The paths of the report, one patient's explanation and the review page.

    Example:
        >>> webbrowser.open(hetev.demo().report.as_uri())
    """
    from hetev.demo.steps import run_steps  # `import hetev` loads this file, and must stay quick.

    place = Path(folder).resolve()
    run_steps(place, on_command or (lambda command: None))
    return Demo(place / "report.html", place / "explanation.html", place / "cases" / "review.html")
