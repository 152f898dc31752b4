class ReportError(Exception):
    """The given run folders cannot be reported on, for a reason that the user can put right."""
