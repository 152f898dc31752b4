"""A line chart, described as data and drawn as SVG."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's palette for colour-blind readers, less its yellow, with three more from Paul Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255", "#999933", "#332288")
_GREY = "#8a9099"
_MOST_POINTS = 400
_ROUND_STEPS = [1, 2, 5, 10]
# In inches. Margins are fixed, because an automatic layout would draw everything twice.
_LEFT, _RIGHT, _TOP, _PLOT_HEIGHT, _X_LABEL_HEIGHT = 0.72, 0.15, 0.2, 2.5, 0.55
_LEGEND_LINE, _CAUTION_LINE = 0.175, 0.125
_CAUTION_LETTERS_PER_INCH = 18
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
    bars: tuple[ArrayLike, ArrayLike] | None = None  # the low and the high end of a vertical bar at each point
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
    footnote: str = ""  # small print that belongs to the figure itself
    _drawn: dict[str, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def svg(self, cautions: Sequence[str] = ()) -> str:
        """The figure, with any cautions in small print below it. Each version is drawn once."""
        small_print = " ".join([self.footnote, *cautions]).strip()
        if small_print not in self._drawn:
            self._drawn[small_print] = self._render(small_print)
        return self._drawn[small_print]

    def _render(self, small_print: str) -> str:
        from matplotlib import rc_context  # half a second, which a page without charts need not pay
        from matplotlib.figure import Figure

        labels = list(dict.fromkeys(line.label for line in self.lines if line.label))
        legend = [textwrap.fill(label, 48) for label in labels]
        legend_columns = 2 if all(len(text) <= 20 for text in legend) else 1
        legend_lines = math.ceil(sum(len(text.splitlines()) for text in legend) / legend_columns)
        print_lines = textwrap.wrap(small_print, int(self.width * _CAUTION_LETTERS_PER_INCH))
        print_height = _CAUTION_LINE * len(print_lines) + 0.1 if print_lines else 0
        bottom = print_height + _LEGEND_LINE * legend_lines + _X_LABEL_HEIGHT
        if self.ticks:
            bottom += 0.15  # named ticks may take two lines
        height = bottom + _PLOT_HEIGHT + _TOP

        with rc_context(_STYLE):
            figure = Figure((self.width, height))
            plot_width = self.width - _LEFT - _RIGHT
            axes = figure.add_axes(
                (_LEFT / self.width, bottom / height, plot_width / self.width, _PLOT_HEIGHT / height)
            )
            drawn = self._draw_lines(axes)
            self._set_axes(axes)
            if legend:
                place: dict[str, Any] = {
                    "loc": "lower center",
                    "bbox_to_anchor": (0.5, print_height / height),
                    "borderpad": 0,
                }
                handles = [drawn[label] for label in labels]
                figure.legend(handles, legend, ncols=legend_columns, frameon=False, fontsize=8, **place)
            figure.text(0.02, 0.05 / height, "\n".join(print_lines), va="bottom", fontsize=7, color="#444b55")
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return text.getvalue()

    def _draw_lines(self, axes: Any) -> dict[str, Any]:
        """Returns what the legend needs, by label."""
        if self.guide:
            axes.plot(*self.guide, color=_GREY, linestyle="--", linewidth=0.8)
        order = list(dict.fromkeys([*self.colour_order, *(line.label for line in self.lines)]))
        drawn = {}
        for line in reversed(self.lines):  # the first on top
            drawn[line.label] = _draw(axes, line, COLOURS[order.index(line.label) % len(COLOURS)])
        return drawn

    def _set_axes(self, axes: Any) -> None:
        from matplotlib import ticker

        axes.set(xlabel=self.x_label, ylabel=self.y_label, xscale="log" if self.log_x else "linear")
        axes.set_ylim(*self.y_range)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=_ROUND_STEPS))
        axes.minorticks_off()
        if self.ticks:
            axes.set_xticks(list(self.ticks), list(self.ticks.values()))
        elif self.log_x:
            low, high = axes.get_xlim()
            steps = (1, 2, 5) if high / low < 150 else (1,)
            axes.xaxis.set(major_locator=ticker.LogLocator(subs=steps), major_formatter="{x:g}")
        else:
            ticks = ticker.MaxNLocator(6, steps=_ROUND_STEPS, integer=self.whole_x, min_n_ticks=1)
            axes.xaxis.set_major_locator(ticks)


def _draw(axes: Any, line: Line, colour: str) -> Any:
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    if line.bars is not None:
        axes.vlines(x, *line.bars, color=colour, linewidth=1)
    style: dict[str, Any] = {"color": colour, "drawstyle": line.steps, "alpha": 0.9}
    if line.markers:
        style.update(marker="o", markevery=None if line.markers is True else line.markers)
    elif len(x) > _MOST_POINTS:
        kept = _evenly_along(x, y)
        x, y = x[kept], y[kept]
    return axes.plot(x, y, **style)[0]


def _evenly_along(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The positions of points at equal distances along a line, so that a steep stretch keeps its shape."""
    strides = np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)) / (np.ptp(y) or 1)
    distance = np.concatenate([[0], strides.cumsum()])
    return np.searchsorted(distance, np.linspace(0, distance[-1], _MOST_POINTS))
