"""A table of results, as it is shown on a page and exported to CSV and LaTeX."""

import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from hetev.reporting.spreadsheet import write_rows

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "−": "$-$", "\n": " "}
)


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
        return self._number(self.value) + ("" if self.spread is None else f" ± {_decimal(self.spread)}")

    @property
    def interval(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"({self._number(self.low)} to {self._number(self.high)})"

    @property
    def stands_out(self) -> bool:
        return self.is_difference and self.low is not None and self.high is not None and self.low * self.high > 0

    def _number(self, value: float) -> str:
        return _decimal(value, "+" if self.is_difference else "")


def _decimal(value: float, sign: str = "") -> str:
    """Three decimals, or four where three would pass a small number off as zero."""
    return format(value, f"{sign}z.{4 if 0.00005 <= abs(value) < 0.001 else 3}f").replace("-", "−")


Cell = str | int | float | Estimate | None


def over_seeds(values: Sequence[float | None] | np.ndarray, interval: Sequence[float] = ()) -> Estimate | None:
    """None if the value is undefined for any seed."""
    numbers = np.array(values, float)
    if np.isnan(numbers).any():
        return None
    low, high = interval or (None, None)
    return Estimate(float(numbers.mean()), float(numbers.std(ddof=1)) if len(numbers) > 1 else None, low, high)


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return "n/a"
        case Estimate():
            return f"{cell.centre} {cell.interval}".strip()
        case float():
            return f"{cell:,.1f}" if abs(cell) >= 10 else _decimal(cell)
        case int():
            return f"{cell:,}"
    return cell


@dataclass
class Table:
    name: str  # of the exported files, after the section's title
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[column], str) for row in self.rows) for column in range(len(self.header))]

    def csv(self, generated: bool = False) -> str:
        """At full precision, with an estimate's parts in columns of their own."""
        columns: list[list[object]] = []
        for title, *cells in zip(self.header, *self.rows, strict=True):
            parts = [astuple(cell) if isinstance(cell, Estimate) else (cell, None, None, None) for cell in cells]
            for index, suffix in enumerate(["", " SD", " 95% low", " 95% high"]):
                if index == 0 or any(part[index] is not None for part in parts):
                    columns.append([title + suffix, *(part[index] for part in parts)])
        if generated:
            columns.append(["Data", *["generated"] * len(self.rows)])
        text = io.StringIO(newline="")
        write_rows(text, zip(*columns, strict=True))
        return text.getvalue()

    def latex(self, generated: bool = False) -> str:
        header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in [self.header, *self.rows])
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        caption = ("Generated data. " if generated else "") + self.caption
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,adjustbox}",
                r"\begin{table}\centering",
                rf"\caption{{{caption.translate(_LATEX)}}}",
                rf"\begin{{adjustbox}}{{max width=\linewidth}}\begin{{tabular}}{{{alignment}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}\end{adjustbox}",
                "\\end{table}\n",
            ]
        )


def _latex_cell(cell: Cell) -> str:
    text = cell_text(cell).translate(_LATEX)
    return rf"\textbf{{{text}}}" if isinstance(cell, Estimate) and cell.stands_out else text
