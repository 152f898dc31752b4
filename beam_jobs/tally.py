"""The account of rows read and dropped, and the little that must be known of a whole source."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hetev_core.errors import DataError
from hetev_core.tables import UnreadableRow, check_zones
from tfrecords_spec.coded import MISSING

_LISTED = 1000


@dataclass
class Tally:
    read: Counter[str] = field(default_factory=Counter)  # by table
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by table and rule
    unreadable: list[UnreadableRow] = field(default_factory=list)
    zones: dict[str, str] = field(default_factory=dict)  # a file that has times of that kind
    needs_rows: set[str] = field(default_factory=set)  # tables
    text_ids: bool = False  # some patient's id is not a plain whole number
    records_end: int = MISSING  # the last start or end of any stay

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.read.update(tally.read)
            total.dropped.update(tally.dropped)
            total.unreadable += tally.unreadable
            total.zones |= tally.zones
            total.needs_rows |= tally.needs_rows
            total.text_ids |= tally.text_ids
            total.records_end = max(total.records_end, tally.records_end)
        total.unreadable = sorted(total.unreadable)[:_LISTED]
        return total

    def check(self) -> None:
        """Refuses what no single stretch of a file can show."""
        for table in sorted(self.needs_rows):
            if not self.read[table]:
                raise DataError(f"The table of {table} has a header and no rows.")
        check_zones(self.zones)

    def dropped_by_table(self) -> dict[str, dict[str, int]]:
        tables: dict[str, dict[str, int]] = {}
        for (table, rule), count in sorted(self.dropped.items()):
            if count:
                tables.setdefault(table, {})[rule] = count
        return tables
