"""A patient's events, in the order in which they became known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

HOUR = 3_600_000_000
"""Times are int64 microseconds since 1970, with no time zone."""
YEAR = 8766 * HOUR

SLOTS = 2
"""An event holds up to this many categorical values, and as many numeric ones."""
NO_CATEGORY = -1


@dataclass(frozen=True)
class Timeline:
    """Raw codes and values: nothing here depends on a split or a vocabulary.

    Events are sorted by time. Ties are ordered by the events' own content, never by their place in a file or by
    another event, so no later record can reorder them.
    """

    subject_id: int
    birth_time: int | None
    sex: str  # "F", "M" or "" where unknown
    strings: list[str]  # the distinct codes and categorical values that `code` and `category` point into
    time: NDArray[np.int64]  # (events,)
    code: NDArray[np.int32]  # (events,)
    category: NDArray[np.int32]  # (SLOTS, events), NO_CATEGORY where absent
    value: NDArray[np.float32]  # (SLOTS, events), NaN where absent
