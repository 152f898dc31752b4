"""A table of results, as it is shown on a page and exported to CSV and LaTeX."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from hetev.reporting.spreadsheet import write_rows

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "−": "$-$", "\n": " "}
)
_ESTIMATE_COLUMNS = {"spread": "SD", "low": "95% low", "high": "95% high"}
_ROUNDING = 0.000005  # a number below this is shown as zero
_MOST_ROWS_ON_A_PAGE = 55  # of a manuscript


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, with their standard deviation and a 95% interval where these exist."""

    value: float
    spread: float | None = None
    low: float | None = None
    high: float | None = None
    is_difference: bool = False

    @property
    def centre(self) -> str:
        if self.spread is None:
            return self._number(self.value)
        return f"{self._number(self.value)} ± {number_text(self.spread)}"

    @property
    def bounds(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{self._number(self.low)} to {self._number(self.high)}"

    @property
    def interval(self) -> str:
        return f"({self.bounds})" if self.bounds else ""

    @property
    def stands_out(self) -> bool:
        """Whether this is a difference whose interval excludes zero."""
        if not self.is_difference or self.low is None or self.high is None:
            return False
        return self.low > _ROUNDING or self.high < -_ROUNDING

    def _number(self, value: float) -> str:
        return number_text(value, signed=self.is_difference)


Cell = str | int | float | Estimate | None


def number_text(value: float, *, signed: bool = False) -> str:
    """Three decimals; one for a large number, and more where three would pass a small number off as zero."""
    size = abs(value)
    if size >= 10:
        decimals = 1
    elif size >= 0.001 or size < _ROUNDING:
        decimals = 3
    else:
        decimals = 4 if size >= 0.0001 else 5
    sign = "+" if signed else ""
    return format(value, f"{sign}z,.{decimals}f").replace("-", "−")


def over_seeds(
    values: Sequence[float | None] | np.ndarray, low: float | None = None, high: float | None = None
) -> Estimate | None:
    """The mean of one value a seed, with their standard deviation. None if the value is undefined for any seed."""
    numbers = np.array(values, float)
    if np.isnan(numbers).any():
        return None
    spread = float(numbers.std(ddof=1)) if len(numbers) > 1 else None
    return Estimate(float(numbers.mean()), spread, low, high)


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return "n/a"
        case Estimate():
            return f"{cell.centre} {cell.interval}".strip()
        case float():
            return number_text(cell)
        case int():
            return f"{cell:,}"
    return cell


@dataclass
class Table:
    name: str  # of the exported files, after the section's title
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    is_prose: bool = False  # its cells are sentences, which must wrap
    heading_columns: int = 0  # on a page, the first columns become a heading over the rows that share them

    @property
    def numeric(self) -> list[bool]:
        """Whether each column is free of text."""
        return [not any(isinstance(row[column], str) for row in self.rows) for column in range(len(self.header))]

    def blocks(self) -> list[tuple[str, list[Sequence[Cell]]]]:
        """For a page: each heading, with the rest of the rows under it."""
        size = self.heading_columns
        blocks = []
        for shared, rows in groupby(self.rows, lambda row: row[:size]):
            words = [
                cell if isinstance(cell, str) else f"{cell_text(cell)} {title.lower()}"
                for title, cell in zip(self.header, shared, strict=False)
            ]
            blocks.append((", ".join(words), [row[size:] for row in rows]))
        return blocks

    def arrow(self, cautions: Sequence[str] = ()) -> pa.Table:
        """At full precision, with an estimate's parts in columns of their own, and any cautions in the last."""
        titles, columns = zip(*self._columns(cautions), strict=True)
        return pa.table([pa.array(column) for column in columns], names=titles)

    def csv(self, cautions: Sequence[str] = ()) -> str:
        """The same columns as `arrow`."""
        titles, columns = zip(*self._columns(cautions), strict=True)
        text = io.StringIO(newline="")
        write_rows(text, [titles, *zip(*columns, strict=True)])
        return text.getvalue()

    def latex(self, cautions: Sequence[str] = ()) -> str:
        """The cautions end the caption. Prose and long tables run over pages; the others shrink to fit one."""
        header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in [self.header, *self.rows])
        caption = rf"\caption{{{_latex_text(' '.join([self.caption, *cautions]))}}}"
        if self.is_prose or len(rows) > _MOST_ROWS_ON_A_PAGE:
            lines = [
                r"% Needs \usepackage{array,booktabs,longtable}",
                rf"{{\footnotesize\begin{{longtable}}{{{self._wrapping_columns()}}}",
                caption + r" \\",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{longtable}}",
            ]
        else:
            alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
            lines = [
                r"% Needs \usepackage{adjustbox,booktabs}",
                r"\begin{table}\centering",
                caption,
                r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
                rf"\begin{{tabular}}{{{alignment}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}\end{adjustbox}",
                r"\end{table}",
            ]
        return "\n".join(lines) + "\n"

    def _columns(self, cautions: Sequence[str]) -> list[tuple[str, list[object]]]:
        columns: list[tuple[str, list[object]]] = []
        for title, *cells in zip(self.header, *self.rows, strict=True):
            columns.append((title, [cell.value if isinstance(cell, Estimate) else cell for cell in cells]))
            for part, suffix in _ESTIMATE_COLUMNS.items():
                values: list[object] = [getattr(cell, part, None) for cell in cells]
                if any(value is not None for value in values):
                    columns.append((f"{title} {suffix}", values))
        if cautions:
            columns.append(("Cautions", [" ".join(cautions)] * len(self.rows)))
        return columns

    def _wrapping_columns(self) -> str:
        """LaTeX columns that share the line, the wordier getting more of it."""
        lengths = [max(len(cell_text(cell)) for cell in column) for column in zip(self.header, *self.rows, strict=True)]
        widths = np.sqrt(lengths) / np.sqrt(lengths).sum()
        return "".join(
            rf">{{\raggedright\arraybackslash}}p{{\dimexpr {width:.4f}\linewidth-2\tabcolsep}}" for width in widths
        )


def _latex_text(text: str) -> str:
    return text.translate(_LATEX).replace("--", "-{}-")


def _latex_cell(cell: Cell) -> str:
    text = _latex_text(cell_text(cell))
    return rf"\textbf{{{text}}}" if isinstance(cell, Estimate) and cell.stands_out else text
