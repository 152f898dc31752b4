import pandas as pd
import pyarrow as pa
import pytest

from hetev_core.errors import DataError
from hetev_core.tables import Reading, TableReader, read_table, table_path
from tfrecords_spec.exports import ROLES, shape_events, understand

KEYS = {"subject_id": [1, 1], "time": ["2024-01-01 10:00"] * 2, "code": ["Creatinine", "Culture"]}


def read_events(given, reading):
    with table_path(given, "events") as path:
        shape = understand(path, TableReader(ROLES, reading).first_rows(path), reading)
    (rows,) = read_table(given, shape.columns, reading).to_batches()
    return pa.Table.from_batches(shape_events(shape, rows))


@pytest.fixture(params=["frame", "file"])
def events(request, tmp_path):
    def read(column=None, **further):
        given = pd.DataFrame(KEYS | further)
        if request.param == "file":
            given.to_csv(given := tmp_path / "events.csv", index=False)
        table = read_events(given, Reading.of(column=column))
        return [tuple(row.values()) for row in table.select(["code", "numeric_value", "text_value"]).to_pylist()]

    return read


@pytest.mark.parametrize(
    "values",
    [
        {"Numeric_Value": [1.5, None], "Text Value": ["NULL", "pos"]},
        {"valuenum": [1.5, None], "value": ["1,500", "pos"]},
        {"value_as_number": [1.5, None], "value_as_string": ["NA", "pos"]},
        {"numeric_value": [None, None], "value": [1.5, "pos"]},
        {"numeric_value": [None, None], "text_value": [None, "pos"], "result": [1.5, None]},
        {"text_value": ["1,5", "pos"], "hadm_id": [7, 7]},
        {"amount": [1.5, "pos"], "column": "value=amount"},
    ],
)
def test_values_under_any_name(events, values):
    assert events(**values) == [("Creatinine", 1.5, None), ("Culture", None, "pos")]


def test_values_are_never_left_unread(events):
    with pytest.raises(DataError, match="has a column amount and no numeric_value"):
        events(amount=[1.5, None])
    assert events(amount=[1.5, None], column="ignore=amount")[0] == ("Creatinine", None, None)
    with pytest.raises(DataError, match="has both numeric_value and valuenum"):
        events(numeric_value=[1.5, None], valuenum=[None, 2])


def test_units_are_never_pooled(events):
    found = events(code=["Creatinine", "Creatinine"], value=[1, 88], Units=["mg/dL", "µmol/L"])
    assert found == [("Creatinine//mg/dL", 1, None), ("Creatinine//µmol/L", 88, None)]
    found = events(valuenum=[1, 3], value=["88 µmol/L", "A/C"], unit=["mg/dL", None])
    assert [code for code, *_ in found] == ["Creatinine//mg/dL", "Culture"]
    found = events(code=["K//mEq/L", "pH"], value=[4, 7], unit=["mEq/L", "NULL"])
    assert [code for code, *_ in found] == ["K//mEq/L", "pH"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<0.01", [("X//u", 0.01, "<")]),
        (">= 500", [("X//u", 500, ">=")]),
        ("< 0,01 ng/mL", [("X//ng/mL", 0.01, "<")]),
        ("5.9 H", [("X//u", 5.9, "H")]),
        ("88 µmol/L (H)", [("X//µmol/L", 88, "(H)")]),
        ("97%", [("X//%", 97, None)]),
        ("7.2 x10^9/L", [("X//x10^9/L", 7.2, None)]),
        ("120/80", [("X systolic//u", 120, None), ("X diastolic//u", 80, None)]),
        ("95 / 50 (65) mmHg", [("X systolic//mmHg", 95, None), ("X diastolic//mmHg", 50, None)]),
        *[(word, [("X//u", None, word)]) for word in ["positive", "2+", "10-20", "20/40", "5/5", "1:160", "F", "n/v"]],
    ],
)
def test_results_as_laboratories_write_them(events, written, expected):
    assert events(code=["A", "X"], value=["1", written], unit=[None, "u"]) == [("A", 1, None), *expected]


def test_a_column_of_numbers_may_hold_limits_but_no_words(events):
    assert events(numeric_value=["<0.01", "None"]) == [("Creatinine", 0.01, "<"), ("Culture", None, None)]
    with pytest.raises(DataError, match=r"numeric_value is not a number.*--column value="):
        events(numeric_value=["1", "positive"])
    assert events(numeric_value=["1", "positive"], column="value=numeric_value")[1] == ("Culture", None, "positive")


def test_day_zero_is_no_time():
    table = read_events(KEYS | {"time": ["1900-01-01", "1900-01-01"], "code": ["Culture", "MEDS_BIRTH"]}, Reading())
    assert table["time"].is_null().to_pylist() == [True, False]
