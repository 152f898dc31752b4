"""`hetev report`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from hetev.reporting.events.patient_columns import PatientColumns
from hetev.reporting.pages import check_page_path, write_page
from hetev.reporting.report import Report, build_report
from hetev.reporting.tables import Table
from hetev_core.errors import DataError
from hetev_core.folders import make_private, replacing
from hetev_core.progress import step
from hetev_core.tables import ColumnOption, Reading, TableOrPath


@dataclass(frozen=True)
class WrittenReport:
    """What `hetev.report` wrote and found."""

    page: Path
    answers: list[str]  # for each task and cohort, which model leads and whether the gap is real
    cautions: list[str]  # what limits those answers
    remarks: list[str]  # on runs that were left out
    tables: dict[str, pa.Table] = field(repr=False)  # by their exported names, such as "death-performance"
    exported: list[Path] = field(repr=False)


def report(
    runs: Any = "runs",
    *,
    out: str | Path = "report.html",
    export: str | Path | None = None,
    patients: TableOrPath | Sequence[TableOrPath] = (),
    subgroup: str | Sequence[str] = (),
    score: str | Sequence[str] = (),
    column: ColumnOption = None,
    encoding: str | None = None,
    date_order: str | None = None,
) -> WrittenReport:
    """Compares trained runs on one page that works offline.

    Args:
        runs: A run that `hetev.train` returned, a run's folder or a folder of runs; or a list of these.
        out: The page to write. It replaces an earlier page, and no other file.
        export: A folder in which to write each table as CSV and LaTeX, and each figure as SVG, too.
        patients: A table with `subject_id` and the columns named below, or a list of tables. No model reads them.
        subgroup: A column by which to break the results down, or a list of columns.
        score: A column with a clinical score to compare the models with, or a list of columns.
        column: The tables' own names for subject_id, time and data_set, as "ROLE=NAME" or {role: name}.
        encoding: Of the tables, if it is not UTF-8.
        date_order: "dmy" or "mdy", for dates that could be either.

    Returns:
        The page's path, the findings in words, and every table as an Arrow table.

    Example:
        >>> written = hetev.report("runs", patients="Outcomes-a.txt", score=["SAPS-I", "SOFA"])
        >>> written.answers[0]
        >>> written.tables["mortality-48h-performance"].to_pandas()
    """
    page, folder = Path(out), Path(export) if export else None
    check_page_path(page)
    if folder and folder.exists() and not folder.is_dir():
        raise DataError(f"--export takes a folder, and {folder} is a file. Choose another.")
    reading = Reading.of(column=column, encoding=encoding, date_order=date_order)
    columns = PatientColumns.read(_as_list(patients), _as_list(subgroup), _as_list(score), reading)
    paths = [_folder_of(run) for run in _as_list(runs)] or [Path("runs")]

    with step("Making the report"):
        built = build_report(paths, columns)
        with step("Drawing"):
            html = built.html()
            files = {folder / name: text for name, text in built.files()} if folder else {}
    if folder and not folder.is_dir():
        make_private(folder)
    write_page(page, html)
    for file, text in files.items():
        with replacing(file, durable=False) as draft:
            draft.write_bytes(text.encode())
    return _summarise(built, page, list(files))


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _folder_of(run: Any) -> Path:
    folder = getattr(run, "folder", run)
    if not isinstance(folder, str | os.PathLike):
        raise DataError(f"A run is a folder or what `hetev.train` returned, and got a {type(run).__name__}.")
    return Path(folder)


def _summarise(built: Report, page: Path, exported: list[Path]) -> WrittenReport:
    answers, cautions = [], []
    for section in built.sections.values():
        if not section.is_overview:
            answers += [f"{section.title}: {answer}" for answer in section.answers]
            cautions += [f"{section.title}: {caution}" for caution in section.exported_cautions]
    tables = {name: content.arrow(notes) for name, content, notes in built.contents() if isinstance(content, Table)}
    return WrittenReport(page, answers, cautions, built.left_out, tables, exported)
