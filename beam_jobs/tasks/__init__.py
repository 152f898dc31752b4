"""The prediction tasks. A new one is a module with a TASK, and its name in _MODULES."""

import pkgutil

from beam_jobs.tasks.base import Task

_MODULES = ("death", "mortality_48h", "potassium", "labels")  # Training takes the first that a lake has.

TASKS: dict[str, Task] = {task.name: task for task in (pkgutil.resolve_name(f"{__name__}.{m}:TASK") for m in _MODULES)}
LABELS = "labels"
