"""The options that `preprocess` and `label` share: which tasks to make, and which label sets to read."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any

from hetev_core.errors import DataError
from hetev_core.tables import TableOrPath, is_path, table_path
from hetev_core.task_files import DEFAULT_TASKS, check_task_name, find_task
from hetev_core.tasks import Task

TaskOption = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
LabelsOption = Any
"""A table, "NAME=FILE", a list of those, or a dict of tables by name."""

LABELS = "labels"
_NAMED = re.compile(r"([\w.-]+)=(.+)", re.S)


def as_list(option: Any) -> list[Any]:
    """A repeatable option's values."""
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


def chosen_tasks(option: TaskOption, label_sets: Mapping[str, str]) -> list[Task]:
    """The tasks of --task, with the default ones first. It may also name a label set, which is made in any case."""
    given = as_list(option)
    if LABELS in given and not label_sets:
        raise DataError(f"The task {LABELS} needs --labels FILE.")
    tasks: dict[str, Task] = {}
    for task in (find_task(each) for each in given if each != LABELS and each not in label_sets):
        if tasks.setdefault(task.name, task) != task or task.name in label_sets:
            raise DataError(f"Two tasks are named {task.name}. A task's name is its file's, so rename one file.")
    defaults = {name: tasks[name] for name in DEFAULT_TASKS if name in tasks}
    return list((defaults | tasks).values())


@contextmanager
def label_paths(option: LabelsOption) -> Iterator[dict[str, str]]:
    """Each label set's path by its name. A single one without a name is `labels`, and several take their files'."""
    if isinstance(option, Mapping) and all(map(_is_table, option.values())):
        named = list(option.items())
    else:
        named = [_name_and_table(given) for given in as_list(option)]
    unnamed = sum(name is None for name, _ in named)
    paths: dict[str, str] = {}
    with ExitStack() as stack:
        for name, table in named:
            if name is None and unnamed > 1 and not is_path(table):
                raise DataError('Several tables of labels need names, as in labels={"aki": a, "sepsis": b}.')
            if name is None:
                name = LABELS if unnamed == 1 else PurePath(table).name.partition(".")[0]
            check_task_name(name, "Give one as in --labels NAME=FILE.")
            if name in paths:
                raise DataError(f"Two label sets are named {name}. Give each its own, as in --labels NAME=FILE.")
            paths[name] = stack.enter_context(table_path(table, name))
        yield paths


def _is_table(value: object) -> bool:
    """As opposed to a column."""
    return is_path(value) or isinstance(value, Mapping) or hasattr(value, "columns")


def _name_and_table(given: TableOrPath) -> tuple[str | None, TableOrPath]:
    named = _NAMED.fullmatch(given) if isinstance(given, str) else None
    if named and not os.path.lexists(given):  # A folder may be called split=train.
        return named[1], named[2]
    return None, given
