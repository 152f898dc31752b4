"""The prediction tasks. A new one is a module with a Task, and its entry in TASKS."""

from beam_jobs.tasks import death, labels, mortality_48h, potassium

TASKS = {task.name: task for task in (death.TASK, mortality_48h.TASK, potassium.TASK, labels.TASK)}
"""Training takes the first that a lake has."""

LABELS = labels.TASK.name
