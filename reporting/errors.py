REMEDY = "Restore it from a copy, train again with --overwrite, or name only the other runs."


class ReportError(Exception):
    """The given run folders cannot be reported on, for a reason that the user can put right."""
