"""The choices that shape a lake's events. The manifest and each run keep a copy."""

from msgspec import Struct

from hetev_core.errors import DataError
from hetev_core.tables import Reading
from tfrecords_spec.concepts import ConceptRow
from tfrecords_spec.event_table import DATE_DELAY_HOURS
from tfrecords_spec.splits import Shares


class Settings(Struct, frozen=True):
    lab_delay_hours: float = 2
    culture_delay_hours: float = 72
    date_delay_hours: float = DATE_DELAY_HOURS
    coding_delay_hours: float = 168  # from discharge until the billing codes are known
    keep_codes: tuple[str, ...] = ()  # let in although a rule would drop them
    split: Shares | None = None  # by default, the source's own splits, or else DEFAULT_SHARES
    concepts: tuple[ConceptRow, ...] = ()  # the user's own codes
    five_columns: bool = False  # reads an event table as 0.2.0 did, for the runs of that release
    for_run: bool = False  # the records are to be scored, and may be of too few patients to judge a column by
    reading: Reading = Reading()

    def __post_init__(self) -> None:
        delays = (self.lab_delay_hours, self.culture_delay_hours, self.date_delay_hours, self.coding_delay_hours)
        if not all(0 <= delay <= 8766 for delay in delays):
            raise DataError("A delay is from 0 to 8766 hours: a record cannot be known before it exists.")
