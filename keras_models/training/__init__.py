"""From a lake to a finished run folder."""
