"""The choices that shape a lake's events and labels. The manifest and each run keep a copy."""

import math

from msgspec import Struct

from beam_jobs.tables.reader import MAX_UNREADABLE_PERCENT
from hetev_core.errors import DataError
from tfrecords_spec.splits import Shares


class Settings(Struct, frozen=True):
    lab_delay_hours: float = 2
    culture_delay_hours: float = 72
    date_delay_hours: float = 24
    potassium_items: tuple[str, ...] = ("50971",)
    potassium_limits: tuple[float, float] | None = None  # by default, the source's own flags decide
    split: Shares | None = None  # by default, the source's own splits, or else DEFAULT_SHARES
    date_order: str | None = None
    max_unreadable_percent: float = MAX_UNREADABLE_PERCENT

    def __post_init__(self) -> None:
        delays = (self.lab_delay_hours, self.culture_delay_hours, self.date_delay_hours)
        if not all(0 <= delay <= 8766 for delay in delays):
            raise DataError("A delay is from 0 to 8766 hours: a record cannot be known before it exists.")
        if self.potassium_limits and not -math.inf < self.potassium_limits[0] < self.potassium_limits[1]:
            raise DataError("--potassium-limits takes the lower limit and then the upper, such as 3.3 5.1.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise DataError(f"--date-order is dmy or mdy, and got {self.date_order}.")
        if not 0 <= self.max_unreadable_percent <= 100:
            raise DataError("--max-unreadable is a percentage, from 0 to 100.")
