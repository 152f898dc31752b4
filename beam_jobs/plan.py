"""What a run of `preprocess` is asked for, and what that comes to once the source is known."""

from dataclasses import dataclass, field

from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.sources.base import Part, Source
from beam_jobs.sources.given import label_table, split_table
from beam_jobs.tables import table_files
from beam_jobs.tasks import LABELS, TASKS
from hetev_core.errors import DataError


@dataclass(frozen=True)
class Request:
    source: str
    tasks: tuple[str, ...] = ()  # by default, all that the source supports
    labels: str | None = None
    splits: str | None = None
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.tasks if name not in TASKS]:
            raise DataError(f"There is no task {unknown[0]}. The tasks are {', '.join(TASKS)}.")
        if LABELS in self.tasks and not self.labels:
            raise DataError(f"The task {LABELS} needs --labels FILE.")
        if self.splits and self.settings.split:
            raise DataError("Pass --split or --splits, not both.")


@dataclass(frozen=True)
class Plan:
    request: Request
    source: Source
    parts: list[Part]
    tasks: list[str]
    splits_given: bool


def make_plan(request: Request) -> Plan:
    """Lists the files and reads their headers, so that most mistakes show before any long work."""
    settings = request.settings
    source = open_source(request.source, settings)
    tables = source.tables()
    if request.labels:
        tables.insert(0, label_table(table_files(request.labels), labelled=True))
    split_files = table_files(request.splits) if request.splits else {} if settings.split else source.split_files()
    if split_files:
        tables.insert(0, split_table(split_files, strict=bool(request.splits)))
    for table in tables:
        table.check(settings)

    if unsupported := [name for name in request.tasks if name not in (*source.tasks, LABELS)]:
        offered = ", ".join([*source.tasks, f"{LABELS} (with --labels FILE)"])
        raise DataError(
            f"The {source.layout} layout does not support the task {unsupported[0]}. It supports {offered}."
        )
    wanted = {*(request.tasks or source.tasks), *([LABELS] if request.labels else [])}
    if not wanted:
        raise DataError(
            "An event table needs --labels FILE, with the columns subject_id, prediction_time, boolean_value."
        )
    parts = [part for table in tables for part in table.parts()]
    return Plan(request, source, parts, [name for name in TASKS if name in wanted], bool(split_files))
