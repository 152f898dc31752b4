"""What every task provides."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from beam_jobs.patient import Patient

SOUND = "not of negative length, after a death or within another admission"


class Candidate(NamedTuple):
    prediction_time: int
    label: bool | None  # None while unknown
    criteria: dict[str, bool]  # the steps of the cohort flow, in order; a sample meets them all


@dataclass(frozen=True)
class Task:
    name: str
    description: str
    needs: str  # a kind of fact; every source that has those supports the task
    candidates: Callable[[Patient], Iterator[Candidate]]
    retrospective: bool = False  # the prediction time is anchored on the outcome


def passes(criteria: dict[str, bool], flow: Counter[str]) -> bool:
    """Counts the candidate at each step that it reaches."""
    remaining = True
    for step, met in criteria.items():
        remaining = remaining and met
        flow[step] += remaining
    return remaining
