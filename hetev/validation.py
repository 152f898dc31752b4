"""`hetev.validate`: a case list against chart review or billing codes."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from msgspec import structs

from clinical_text.annotations import short_name
from clinical_text.case_lists import CASES, RECORD, VALIDATIONS, ValidationRecord
from clinical_text.intervals import cohens_kappa, proportion
from hetev.extraction.references import NO, YES, Row, Verdicts, check_columns, match_rows, read_cases, read_verdicts
from hetev.extraction.result import Extraction
from hetev.reporting.spreadsheet import write_table
from hetev_core.errors import DataError
from hetev_core.runs import write_json
from hetev_core.tables import ColumnOption, Reading, TableOrPath, is_path, table_path

_DISAGREEMENTS = ("doc_id", "subject_id", "hadm_id", "ami", "reference", "ami_probability", "reason")


class Validation(ValidationRecord, kw_only=True):
    """A ValidationRecord, with the cases that disagree and the file that lists them, if one was written."""

    disagreements: pa.Table
    path: Path | None = None


def validate(
    extraction: Any, against: TableOrPath, *, column: ColumnOption = None, encoding: str | None = None
) -> Validation:
    """Scores a case list's `ami` against a reference, and keeps the result in its folder for `hetev.report`.

    Args:
        extraction: The result of `hetev.extract`, its folder, or its table of cases.
        against: A table of `doc_id` or `hadm_id` with `ami`, the review page's export, or a table of ICD codes.
        column: The reference's columns that have other names, as "ami=CONFIRMED", a list of those, or a dict.
        encoding: That of the reference, where it is not UTF-8.

    Returns:
        `cases`, the number that both have. `sensitivity`, `specificity`, `ppv`, `npv` and `kappa`, each with `value`,
        `low` and `high`. `disagreements`, an Arrow table. `remarks`.

    Example:
        >>> hetev.validate("ami", against="reviewed-cases.csv").sensitivity.value
    """
    reading = Reading.of(column=column, encoding=encoding)
    case_table, folder = _cases_and_folder(extraction)
    with table_path(case_table, "cases") as cases_path, table_path(against, "reference") as reference_path:
        cases = read_cases(cases_path)
        check_columns(reading, [reference_path])
        reference = read_verdicts(reference_path, reading)
    matched, unmatched = match_rows(cases, reference)
    if not matched:
        raise DataError(
            f"{reference.name} gives a verdict on none of the {len(cases):,} cases. "
            "Rows are matched by doc_id or hadm_id, spelt as in cases.csv."
        )
    answers = {position: row["ami"] or NO for position, row in matched.items()}
    if reference.others_are_negative:
        answers = dict.fromkeys(range(len(cases)), NO) | answers
    compared = [cases[position] | {"reference": answers[position]} for position in sorted(answers)]
    name = short_name(reference.name) if is_path(against) else "table"
    record = _scored(compared, name, reference.kind, _remarks(cases, compared, unmatched, reference))
    differing = [case for case in compared if case["ami"] != case["reference"]]
    disagreements = pa.Table.from_pylist(differing, pa.schema(dict.fromkeys(_DISAGREEMENTS, pa.string())))
    probability = _DISAGREEMENTS.index("ami_probability")
    disagreements = disagreements.set_column(probability, "ami_probability", disagreements[probability].cast("double"))
    validation = Validation(**structs.asdict(record), disagreements=disagreements)
    if folder:
        # Two references may share a name, as reviewers' exports do.
        place = str(Path(reference.name).resolve()) if is_path(against) else repr(answers)
        _keep(validation, record, folder / VALIDATIONS / f"{name}-{hashlib.sha256(place.encode()).hexdigest()[:6]}")
    return validation


def _cases_and_folder(extraction: Any) -> tuple[TableOrPath, Path | None]:
    if isinstance(extraction, Extraction):
        return extraction.cases, extraction.path
    if not is_path(extraction):
        return extraction, None
    file = Path(extraction, CASES) if Path(extraction).is_dir() else Path(extraction)
    if not file.is_file():
        raise DataError(f"There is no {file}. Name a folder that `hetev extract` wrote.")
    is_in_its_folder = file.name == CASES and file.with_name(RECORD).is_file()
    return file, file.parent if is_in_its_folder else None


def _scored(compared: Sequence[Row], name: str, kind: str, remarks: list[str]) -> ValidationRecord:
    pairs = [(case["ami"] or NO, case["reference"] or NO) for case in compared]
    counts = Counter(pairs)
    true_yes, false_yes, false_no, true_no = counts[YES, YES], counts[YES, NO], counts[NO, YES], counts[NO, NO]
    return ValidationRecord(
        against=name,
        reference=kind,
        cases=len(pairs),
        true_positives=true_yes,
        false_positives=false_yes,
        false_negatives=false_no,
        true_negatives=true_no,
        sensitivity=proportion(true_yes, true_yes + false_no),
        specificity=proportion(true_no, true_no + false_yes),
        ppv=proportion(true_yes, true_yes + false_yes),
        npv=proportion(true_no, true_no + false_no),
        kappa=cohens_kappa(pairs),
        remarks=remarks,
    )


def _remarks(cases: Sequence[Row], compared: Sequence[Row], unmatched: Sequence[Row], reference: Verdicts) -> list[str]:
    remarks = list(reference.remarks)
    if len(compared) < len(cases):
        listed, covered = (Counter(case["ami"] for case in some) for some in (cases, compared))
        remarks.append(
            f"The reference covers {covered[YES]:,} of the {listed[YES]:,} cases called yes, and {covered[NO]:,} of "
            f"the {listed[NO]:,} called no. The figures hold for the whole list only if these were drawn at random."
        )
    if unmatched:
        infarcts = sum(row["ami"] == YES for row in unmatched)
        remarks.append(f"{len(unmatched):,} of the reference's cases, {infarcts:,} of them MI, are not in the list.")
    if reference.is_review and any(row["ami"] and row["blind"] != YES for row in reference.rows):
        remarks.append("The reviewer saw hetev's verdicts, which tends to raise agreement. A blind review avoids that.")
    return remarks


def _keep(validation: Validation, record: ValidationRecord, stem: Path) -> None:
    try:
        write_json(stem.with_suffix(".json"), record)
        write_table(stem.with_suffix(".csv"), validation.disagreements)
        validation.path = stem.with_suffix(".csv")
    except OSError as error:
        validation.remarks.append(f"The result is not kept for the report: {stem.parent}: {error.strerror}.")
