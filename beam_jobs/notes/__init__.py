"""Reading notes, and the pipeline that writes them to a lake. Only `pipeline` imports Beam."""

from beam_jobs.notes.skipped import Skipped
from beam_jobs.notes.sources import Selection, check_columns, read_notes

__all__ = ["Selection", "Skipped", "check_columns", "read_notes"]
