"""Reading verdicts on cases: a case list, a chart review, a reviewer's export, or ICD codes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from beam_jobs.tables import TableReader, read_table, table_files
from clinical_text.case_lists import CHOICES
from hetev.reporting.spreadsheet import safe_cell
from hetev_core.errors import DataError
from hetev_core.tables import CODE, IDENTIFIER, VERBATIM, Columns, Reading, check_named_columns

YES, NO = "yes", "no"
CHART_REVIEW, ICD_CODES = "chart review", "ICD codes"

_IDS = {
    "doc_id": IDENTIFIER.optional.or_named("note_id", "row_id", "id"),
    "hadm_id": IDENTIFIER.optional.or_named("admission_id", "encounter_id", "visit_occurrence_id"),
    "subject_id": IDENTIFIER.optional.or_named("patient_id", "person_id"),
}
_CODE_NAMES = ("icd9_code", "icd10_code", "icd", "icd10", "icd9", "diagnosis_code", "condition_source_value", "code")
_CODES = {"icd_code": CODE.optional.or_named(*_CODE_NAMES, only_one=True)}
_VERDICTS = dict.fromkeys(CHOICES, CODE.optional)
_REVIEW = dict.fromkeys([*(f"reviewed_{name}" for name in CHOICES), "reviewer", "blind", "differs"], CODE.optional)
_TEXTS = dict.fromkeys(["comment", "review_details", "reason", "ami_probability"], VERBATIM.optional)
_ALL_COLUMNS = _IDS | _VERDICTS | _REVIEW | _TEXTS
_SPELLINGS = dict.fromkeys(["y", "true", "t", "1", "1.0"], YES) | dict.fromkeys(["n", "false", "f", "0", "0.0"], NO)
_NO_ANSWER = ("unknown", "unclear", "na", "n/a", "?")
_ACUTE_MI = re.compile(r"(?!410\.?\d2$)410(\.?\d{1,2})?|I2[12](\.?\w{1,2})?", re.I)  # 410.x2 is later care
_INFARCT = re.compile(r"410|I2[12]", re.I)

Row = dict[str, str | None]


@dataclass
class Verdicts:
    """One table's word on some cases."""

    name: str
    kind: str
    rows: list[Row]  # the ids and each of CHOICES, which is None where the table does not say
    is_review: bool = False  # an export of the review page
    others_are_negative: bool = False  # a list of only the admissions that were coded as infarcts
    remarks: list[str] = field(default_factory=list)


def read_cases(path: str) -> list[Row]:
    """The machine's verdicts, from cases.csv or a table like it."""
    found = TableReader(_ALL_COLUMNS).check_header(path)
    if "ami" not in found or "doc_id" not in found:
        raise DataError(f"{path} is no case list: it needs the columns doc_id and ami. Name what `extract` wrote.")
    return [_with_verdicts(row, path, "") for row in _rows(path, _ALL_COLUMNS, Reading())]


def read_verdicts(path: str, reading: Reading) -> Verdicts:
    """From a table of ids with `reviewed_ami`, or else with `ami`, or else with ICD codes."""
    first_file = next(iter(table_files(path)))
    found = TableReader(_ALL_COLUMNS, reading).check_header(first_file)
    if "doc_id" not in found and "hadm_id" not in found:
        raise DataError(
            f"{path} has no column doc_id or hadm_id. Name the one that it has, as in --column doc_id=NAME."
        )
    if "ami" not in found and "reviewed_ami" not in found:
        return _read_codes(path, first_file, reading)
    is_review = "reviewed_ami" in found
    if not is_review and {"whas", "ami_probability", "reason"} <= found.keys():
        raise DataError(f"{path} holds hetev's own verdicts. Use the review page's export, or a table of ids and ami.")
    rows = [_with_verdicts(row, path, "reviewed_" if is_review else "") for row in _rows(path, _ALL_COLUMNS, reading)]
    if unsettled := sum(bool(row["differs"] and not row["ami"]) for row in rows):
        raise DataError(f"{path} has {unsettled:,} cases still to adjudicate. Give each its `ami`, yes or no.")
    return Verdicts(path, CHART_REVIEW, rows, is_review)


def check_columns(reading: Reading, paths: Iterable[str]) -> None:
    """Refuses a --column that would do nothing to these tables."""
    reader = TableReader(_ALL_COLUMNS | _CODES, reading)
    headers = [reader.header(next(iter(table_files(path)))) for path in paths]
    check_named_columns(reading, [*_IDS, *_VERDICTS, *_CODES], headers)


def _read_codes(path: str, first_file: str, reading: Reading) -> Verdicts:
    found = TableReader(_IDS | _CODES, reading).check_header(first_file)
    if "icd_code" not in found:
        raise DataError(
            f"{path} has no column ami, reviewed_ami or icd_code. Name the one that it has, as in --column ami=NAME."
        )
    key = "hadm_id" if "hadm_id" in found else "doc_id"  # In MIMIC's table of codes, row_id is no note's.
    table = read_table(path, {key: _IDS[key]} | _CODES, reading).drop_null()
    cells = table["icd_code"].cast("string")
    codes = {cell: re.findall(r"[\w.]+", cell) for cell in cells.unique().to_pylist()}  # A cell may list several.
    acute = {cell for cell, listed in codes.items() if any(map(_ACUTE_MI.fullmatch, listed))}
    if not any(re.match(r"[A-Z\d]\d[\dA-Z]", code, re.I) for listed in codes.values() for code in listed):
        raise DataError(f"{path} has no ICD code, such as 410.71 or I21.4, in its column {found['icd_code']}.")
    answers: dict[str, str] = {}
    for case, cell in zip(table[key].to_pylist(), cells.to_pylist(), strict=True):
        answers[case] = YES if cell in acute else answers.get(case, NO)
    blank = dict.fromkeys(_ALL_COLUMNS)
    verdicts = Verdicts(path, ICD_CODES, [blank | {key: case, "ami": answer} for case, answer in answers.items()])
    if all(_INFARCT.match(code) for listed in codes.values() for code in listed):
        verdicts.others_are_negative = True
        verdicts.remarks.append("The table has only codes of infarcts, so a case that it does not name counts as no.")
    return verdicts


def _rows(path: str, columns: Columns, reading: Reading) -> list[Row]:
    rows = read_table(path, columns, reading).to_pylist()
    return [{name: _unescaped(cell) for name, cell in row.items()} for row in rows if any(row.values())]


def _unescaped(cell: str | None) -> str | None:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if cell and cell[0] == "'" and safe_cell(cell[1:]) == cell else cell


def _with_verdicts(row: Row, path: str, prefix: str) -> Row:
    """The row, with the columns that start with `prefix` as its verdicts, each in its one spelling."""
    verdicts: Row = {}
    for name, choices in CHOICES.items():
        text = (row[prefix + name] or "").lower()
        verdicts[name] = next((choice for choice in choices if choice.lower() == _SPELLINGS.get(text, text)), None)
        if name == "ami" and text and not verdicts[name] and text not in _NO_ANSWER:
            raise DataError(f"{path}: the {prefix}ami of {case_name(row)} is neither yes nor no.")
    return row | verdicts


def case_name(row: Row) -> str:
    return row["doc_id"] or f"admission {row['hadm_id']}"


def match_rows(cases: Sequence[Row], verdicts: Verdicts) -> tuple[dict[int, Row], list[Row]]:
    """The table's row for each case that it answers, by the case's position, and its answers that fit no case.

    A row fits by doc_id, or else by hadm_id, unless it names another patient.
    """
    positions: dict[tuple[str, str], list[int]] = {}
    for position, case in enumerate(cases):
        for key in ("doc_id", "hadm_id"):
            if value := case[key]:
                positions.setdefault((key, value), []).append(position)
    matched: dict[int, Row] = {}
    unmatched = []
    for row in verdicts.rows:
        if not row["ami"]:
            continue
        named = positions.get(("doc_id", row["doc_id"] or "")) or positions.get(("hadm_id", row["hadm_id"] or ""), [])
        fitting = [position for position in named if not _names_another_patient(row, cases[position])]
        if len(fitting) > 1:
            raise DataError(f"{verdicts.name}: {case_name(row)} fits several cases. Give doc_id or subject_id too.")
        if not fitting:
            unmatched.append(row)
        elif matched.setdefault(fitting[0], row)["ami"] != row["ami"]:
            raise DataError(f"{verdicts.name} says both yes and no of {case_name(cases[fitting[0]])}. Keep one row.")
    return matched, unmatched


def _names_another_patient(row: Row, case: Row) -> bool:
    return bool(row["subject_id"] and case["subject_id"] and row["subject_id"] != case["subject_id"])


def notes_differ(first: Row, second: Row) -> bool:
    """Whether two reviewers' exports say that they read different texts."""
    keys = [re.search(r'"notes":"(\w+)"', row["review_details"] or "") for row in (first, second)]
    return bool(keys[0] and keys[1] and keys[0][1] != keys[1][1])
