import csv
import io

import pytest

from hetev.reporting.spreadsheet import safe_cell
from hetev.reporting.tables import Estimate, Table


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\tx", "\rx", "  =1", "\n=1", "＝1"])
def test_a_formula_stays_text(text):
    assert safe_cell(text) == "'" + text


@pytest.mark.parametrize("value", ["a=b", "", -1.5, None])
def test_other_cells_are_unchanged(value):
    assert safe_cell(value) == value


def test_csv_has_each_part_of_an_estimate_as_a_number():
    table = Table("t", "", ["Model", "Gain"], [["=a,b", Estimate(-0.12345, None, -0.2, 0.1)], ["c", None]])
    assert list(csv.reader(io.StringIO(table.csv()))) == [
        ["Model", "Gain", "Gain 95% low", "Gain 95% high"],
        ["'=a,b", "-0.12345", "-0.2", "0.1"],
        ["c", "", "", ""],
    ]


def test_latex_escapes_text_and_marks_clear_differences():
    rows = [[r"[a_b] & \input{x}", Estimate(0.5, 0.0004)], ["c", Estimate(-0.1, None, -0.2, -0.05, is_difference=True)]]
    latex = Table("t", "95% of #1", ["Model", "Gain"], rows).latex()
    assert r"\caption{95\% of \#1}" in latex
    assert r"{[}a\_b] \& \textbackslash{}input\{x\} & 0.500 $\pm$ 0.0004 \\" in latex
    assert r"c & \textbf{$-$0.100 ($-$0.200 to $-$0.050)} \\" in latex
