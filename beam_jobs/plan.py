"""What a run of `preprocess` is asked for, and what that comes to once the source is known."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from beam_jobs.settings import Settings
from beam_jobs.sources import open_source
from beam_jobs.sources.base import Part, Source, check_tables
from beam_jobs.sources.given import label_table, split_table
from beam_jobs.tables import table_files
from beam_jobs.tasks import check_supported
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_task
from hetev_core.tasks import Task


@dataclass(frozen=True)
class Request:
    source: str
    tasks: tuple[Task, ...] | None = None  # by default, the source's default ones
    labels: Mapping[str, str] = field(default_factory=dict)  # each label set's table, by its name
    splits: str | None = None
    settings: Settings = field(default_factory=Settings)
    variants: tuple[Task, ...] = ()  # they take the place of the default tasks of the same names

    def __post_init__(self) -> None:
        if self.splits and self.settings.split:
            raise DataError("Pass --split or --splits, not both.")

    @property
    def paths(self) -> list[str]:
        return [self.source, *self.labels.values(), *([self.splits] if self.splits else [])]

    @property
    def needed_tasks(self) -> list[str]:
        """Those that the user named, and so must have samples."""
        return [*self.labels, *(task.name for task in (*(self.tasks or ()), *self.variants))]


@dataclass(frozen=True)
class Plan:
    request: Request
    source: Source
    parts: list[Part]
    tasks: list[Task]
    splits_given: bool


def make_plan(request: Request) -> Plan:
    """Lists the files and reads their headers, so that most mistakes show before any long work."""
    settings = request.settings
    source = open_source(request.source, settings)
    tables = [label_table(name, table_files(path)) for name, path in request.labels.items()] + source.tables()
    split_files = {} if settings.split else source.split_files()
    if request.splits:
        split_files = table_files(request.splits)
    if split_files:
        tables.insert(0, split_table(split_files, strict=bool(request.splits)))
    check_tables(tables, settings)

    if request.tasks is None:
        defaults = {name: built_in_task(name) for name in source.default_tasks() if name not in request.labels}
        tasks = list((defaults | {task.name: task for task in request.variants}).values())
    else:
        tasks = list(request.tasks)
    check_supported(tasks, source.layout, source.traits)
    if not (tasks or request.labels):
        raise DataError(
            "These records have no stays to make samples from, so preprocess needs --labels FILE, with the columns "
            "subject_id, prediction_time and boolean_value."
        )
    parts = [part for table in tables for part in table.parts()]
    return Plan(request, source, parts, tasks, bool(split_files))
