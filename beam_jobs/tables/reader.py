"""Going away: import these from hetev_core.tables."""

from hetev_core.tables import EXTENSION, MAX_UNREADABLE_PERCENT, Joined
from hetev_core.tables import named_errors as reading

__all__ = ["EXTENSION", "MAX_UNREADABLE_PERCENT", "Joined", "reading"]
