"""hetev label"""

from typing import Annotated

import typer

import hetev
from cli.commands.preprocess import Column, DateOrder, Encoding, Labels, MaxUnreadable, Tasks


def command(
    lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
    task: Tasks = None,
    labels: Labels = None,
    column: Column = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = 1,
) -> None:
    """Add tasks or your own labels to a lake, without reading its source again.

    Example: hetev label --task aki --task high-lactate.toml
    """
    from cli.lake_tables import show_labelled
    from cli.progress import shown_progress

    before = hetev.inspect(lake).lake.events.tasks
    with shown_progress():
        labelled = hetev.label(
            lake,
            task=task,
            labels=labels,
            column=column,
            encoding=encoding,
            date_order=date_order,
            max_unreadable=max_unreadable,
        )
    tasks = labelled.events.tasks
    show_labelled(labelled, [name for name in tasks if tasks[name] != before.get(name)] or list(tasks)[:1])
