"""Two reviewers' verdicts on the same cases, and the file in which their differences are settled."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from clinical_text.case_lists import CHOICES, Interval
from clinical_text.intervals import cohens_kappa
from hetev.extraction.references import YES, Row, Verdicts, match_rows, notes_differ
from hetev.reporting.spreadsheet import table_text, write_table
from hetev_core.errors import DataError

_IDS = ("doc_id", "subject_id", "hadm_id")


@dataclass(frozen=True)
class VerdictAgreement:
    cases: int  # in which both gave this verdict
    agreed: int
    kappa: Interval


@dataclass(frozen=True)
class CaseAgreement:
    """Two reviewers, on the cases that both decided.

    Attributes:
        cases: The number of those.
        kappa: Cohen's, for `ami`.
        verdicts: The agreement on `ami` and on each other verdict.
        differences: The cases in which any verdict differs, with both reviewers' answers and comments.
        path: The file to adjudicate, if one was written. It has every case, with `ami` empty where that differs.
    """

    cases: int
    kappa: Interval
    verdicts: dict[str, VerdictAgreement]
    differences: pa.Table
    reviewers: tuple[str, str]
    path: Path | None
    remarks: list[str]


def compare_reviewers(first: Verdicts, second: Verdicts, out: Path | None) -> CaseAgreement:
    decided = _one_row_each(first)
    matched, only_second = match_rows(decided, second)
    pairs = [(decided[position], matched[position]) for position in sorted(matched)]
    same_notes = [pair for pair in pairs if not notes_differ(*pair)]
    if not same_notes:
        raise DataError(f"{first.name} and {second.name} have no case that both decided, on the same notes.")
    verdicts = {}
    for name in CHOICES:
        answers = [(ours[name] or "", theirs[name] or "") for ours, theirs in same_notes if ours[name] and theirs[name]]
        if answers:
            verdicts[name] = VerdictAgreement(len(answers), sum(a == b for a, b in answers), cohens_kappa(answers))
    rows = [_side_by_side(ours, theirs, list(verdicts)) for ours, theirs in same_notes]
    rows.sort(key=lambda row: (row["ami"] is not None, row["differs"] is None))
    table = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.string())))

    reviewers = _reviewer(first), _reviewer(second)
    remarks = []
    if only_second or len(pairs) < len(decided):
        only_first = len(decided) - len(pairs)
        remarks.append(f"Left out: {only_first:,} cases decided only in the first, {len(only_second):,} in the second.")
    if len(same_notes) < len(pairs):
        remarks.append(f"Left out: {len(pairs) - len(same_notes):,} cases whose notes were not the same for both.")
    if reviewers[0].lower() == reviewers[1].lower():
        remarks.append("Both files are by the same reviewer.")
    if any(
        side.is_review and row["blind"] != YES
        for pair in same_notes
        for side, row in zip((first, second), pair, strict=True)
    ):
        remarks.append("A reviewer saw hetev's verdicts, which tends to raise agreement. A blind review avoids that.")
    if out and out.exists() and out.read_bytes() != table_text(table).encode():
        remarks.append(f"{out} exists and may hold someone's work, so it is left alone. Choose another --out.")
        out = None
    if out:
        write_table(out, table)
    differences = table.filter(table["differs"].is_valid())
    return CaseAgreement(len(same_notes), verdicts["ami"].kappa, verdicts, differences, reviewers, out, remarks)


def _one_row_each(verdicts: Verdicts) -> list[Row]:
    """The decided cases. A row that is there twice counts once, and must not contradict itself."""
    rows = list({tuple(row[name] for name in _IDS): row for row in verdicts.rows if row["ami"]}.values())
    match_rows(rows, verdicts)
    return rows


def _side_by_side(ours: Row, theirs: Row, names: list[str]) -> Row:
    differing = [name for name in names if ours[name] and theirs[name] and ours[name] != theirs[name]]
    row = {name: ours[name] or theirs[name] for name in _IDS}
    row["ami"] = None if "ami" in differing else ours["ami"]
    row["differs"] = " ".join(differing) or None
    for name in ["ami", "comment", *names[1:]]:
        row |= {f"first_{name}": ours[name], f"second_{name}": theirs[name]}
    return row


def _reviewer(verdicts: Verdicts) -> str:
    return next((row["reviewer"] for row in verdicts.rows if row["reviewer"]), None) or verdicts.name
