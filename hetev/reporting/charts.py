"""A line chart, described as data and drawn as SVG."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's palette for colour-blind readers, less its yellow, with three more from Paul Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255", "#999933", "#332288")
_MOST_POINTS = 400
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "text.parse_math": False,  # a dollar sign in a user's label stays one
    "svg.fonttype": "none",
    "svg.hashsalt": "hetev",  # the same runs give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.color": "#e8eaed",
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
}


@dataclass
class Line:
    """Lines with one label share a colour and a legend entry."""

    label: str
    x: ArrayLike
    y: ArrayLike
    errors: ArrayLike | None = None
    markers: bool | list[int] = False  # on every point, or on the listed ones
    steps: Literal["default", "steps-pre", "steps-post"] = "default"


@dataclass
class Chart:
    name: str  # of the exported file, after the section's title
    caption: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    colour_order: Sequence[str] = ()  # labels, so that each keeps its colour from chart to chart
    guide: tuple[ArrayLike, ArrayLike] | None = None  # a dashed grey line, such as chance
    ticks: Mapping[float, str] | None = None
    log_x: bool = False
    whole_x: bool = False
    y_range: tuple[float | None, float | None] = (None, None)
    width: float = 3.7  # inches
    _drawn: dict[bool, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def svg(self, generated: bool = False) -> str:
        """Drawn once, for the page and the export."""
        if generated not in self._drawn:
            self._drawn[generated] = self._render(generated)
        return self._drawn[generated]

    def _render(self, generated: bool) -> str:
        from matplotlib import rc_context, ticker  # half a second, which a page without charts need not pay
        from matplotlib.figure import Figure

        labels = list(dict.fromkeys(line.label for line in self.lines))
        order = list(dict.fromkeys([*self.colour_order, *labels]))
        legend = [textwrap.fill(label, 48) for label in labels if label]
        columns = 2 if max(map(len, legend), default=0) <= 20 else 1
        legend_height = 0.175 * -(-sum(text.count("\n") + 1 for text in legend) // columns)
        height = (3.4 if self.ticks else 3.25) + legend_height  # named ticks may take two lines
        with rc_context(_STYLE):
            # Fixed margins: an automatic layout would draw everything twice.
            figure = Figure((self.width, height))
            axes = figure.add_axes((0.68 / self.width, 1 - 2.7 / height, 1 - 0.85 / self.width, 2.5 / height))
            if self.guide:
                axes.plot(*self.guide, color="#8a9099", linestyle="--", linewidth=0.8)
            handles = {}
            for line in reversed(self.lines):  # the first on top
                handles[line.label] = _draw(axes, line, COLOURS[order.index(line.label) % len(COLOURS)])
            axes.set(xlabel=self.x_label, ylabel=self.y_label, xscale="log" if self.log_x else "linear")
            axes.set_ylim(*self.y_range)
            axes.minorticks_off()
            if self.ticks:
                axes.set_xticks(list(self.ticks), list(self.ticks.values()))
            elif self.log_x:
                low, high = axes.get_xlim()
                steps = (1, 2, 5) if high / low < 150 else (1,)
                axes.xaxis.set(major_locator=ticker.LogLocator(subs=steps), major_formatter="{x:g}")
            elif self.whole_x:
                axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1))
            if legend:
                drawn = [handles[label] for label in labels if label]
                figure.legend(drawn, legend, loc="lower center", ncols=columns, frameon=False, fontsize=8, borderpad=0)
            if generated:
                figure.text(0.97, 0.99, "Generated data", ha="right", va="top", color="#8a5a00", fontsize=8)
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return text.getvalue()


def _draw(axes: Any, line: Line, colour: str) -> Any:
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    if len(x) > _MOST_POINTS and not line.markers:
        kept = np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int)
        x, y = x[kept], y[kept]
    if line.errors is not None:
        errors = np.asarray(line.errors, float)
        axes.vlines(x, y - errors, y + errors, color=colour, linewidth=1)
    marked = {"marker": "o", "markevery": None if line.markers is True else line.markers} if line.markers else {}
    return axes.plot(x, y, color=colour, drawstyle=line.steps, alpha=0.9, **marked)[0]
