"""The account of rows read and dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hetev_core.errors import DataError
from tfrecords_spec.event_table import check_zones
from tfrecords_spec.manifest import UnreadableRow

UNREADABLE = "unreadable"
_LISTED = 1000
_NEVER_EMPTY = ("events", "labels", "prediction times", "splits")


@dataclass
class Tally:
    read: Counter[str] = field(default_factory=Counter)  # by table
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by table and rule
    unreadable: list[UnreadableRow] = field(default_factory=list)
    zones: dict[str, str] = field(default_factory=dict)  # a file that has times of that kind

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.read.update(tally.read)
            total.dropped.update(tally.dropped)
            total.unreadable += tally.unreadable
            total.zones |= tally.zones
        total.unreadable = sorted(total.unreadable)[:_LISTED]
        return total

    def check(self) -> None:
        """Refuses what no single stretch of a file can show."""
        for table in _NEVER_EMPTY:
            if self.read.get(table) == 0:
                raise DataError(f"The table of {table} has a header and no rows.")
        check_zones(self.zones)

    def dropped_by_table(self) -> dict[str, dict[str, int]]:
        tables: dict[str, dict[str, int]] = {}
        for (table, rule), count in sorted(self.dropped.items()):
            if count:
                tables.setdefault(table, {})[rule] = count
        return tables
