"""Making samples from patients' histories, a shard at a time: by a task's definition, or from the user's labels."""

from beam_jobs.tasks.candidates import Candidates
from beam_jobs.tasks.cohort import task_samples
from beam_jobs.tasks.context import Context, check_codes, check_supported, why_no_times, why_unsupported
from beam_jobs.tasks.labels import GivenTimes, given_samples

__all__ = [
    "Candidates",
    "Context",
    "GivenTimes",
    "check_codes",
    "check_supported",
    "given_samples",
    "task_samples",
    "why_no_times",
    "why_unsupported",
]
