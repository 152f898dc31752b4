"""hetev.label: more tasks for a lake, without its source."""

import os

from beam_jobs.files import open_lake
from beam_jobs.labelling import add_tasks
from hetev.task_options import LabelsOption, TaskOption, chosen_tasks, label_paths
from hetev_core.errors import DataError
from hetev_core.tables import ColumnOption, Reading
from hetev_core.task_files import built_in_names
from tfrecords_spec.lake import Lake


def label(
    lake: str | os.PathLike[str] = "lake",
    *,
    task: TaskOption = None,
    labels: LabelsOption = None,
    column: ColumnOption = None,
    encoding: str | None = None,
    date_order: str | None = None,
    max_unreadable: float = 1,
) -> Lake:
    """Adds tasks and label sets to a lake. One with the name of an earlier one replaces it.

    Args:
        lake: the lake, or its folder or gs:// path.
        task: built-in tasks by name, or task files.
        labels: a table of subject_id, prediction_time and boolean_value; or several, as {name: table}.
        column: the names of the label tables' columns by their roles, such as {"subject_id": "MRN"}.
        encoding: of label files that are not UTF-8.
        date_order: "dmy" or "mdy", where dates like 01/02/2024 leave it open.
        max_unreadable: the percentage of a label file's rows that may be unreadable.

    Returns:
        The lake as it now is. The first task that was added is its default for training.

    Example:
        >>> lake = hetev.label("lake", task=["aki", "high-lactate.toml"])
    """
    reading = Reading.of(column=column, encoding=encoding, date_order=date_order, max_unreadable=max_unreadable)
    with label_paths(labels) as label_sets:
        tasks = chosen_tasks(task, label_sets)
        if not (tasks or label_sets):
            raise DataError(
                "Say what to add, with --task NAME, --task FILE.toml or --labels [NAME=]FILE. "
                f"The built-in tasks are {', '.join(built_in_names())}."
            )
        add_tasks(os.fspath(lake), tasks, label_sets, reading)
    return open_lake(os.fspath(lake))
