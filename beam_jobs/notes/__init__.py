"""Reading notes, and the pipeline that writes them to a lake. Only `pipeline` imports Beam."""

from beam_jobs.notes.formats import Skipped
from beam_jobs.notes.sources import Selection, read_notes

__all__ = ["Selection", "Skipped", "read_notes"]
