"""What every package shares: the error, whole-or-nothing files, the run record, progress and metrics."""
