"""What a lake records of each of its tasks. A run keeps a copy, and reports read it there."""

from msgspec import Struct

from hetev_core.tasks import Task


class SplitSummary(Struct):
    patients: int
    samples: int
    positives: int
    events: int  # summed over the samples' windows at the default length
    mean_span_hours: float


class CohortStep(Struct):
    description: str
    remaining: int


class TaskSummary(Struct):
    description: str
    retrospective: bool  # the prediction time is anchored on the future
    flow: list[CohortStep]
    splits: dict[str, SplitSummary]  # by the lake's default split
    outcome: str = "the outcome"  # completes "the risk of ..."
    cautions: list[str] = []  # whole sentences, to be shown with every figure of this task
    definition: Task | None = None  # None for labels that the user gave
    fingerprint: str = ""  # of the timelines and this task's samples; another task does not change it
