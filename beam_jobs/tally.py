"""The account of rows read and dropped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from tfrecords_spec.manifest import UnreadableRow

UNREADABLE = "unreadable"
_LISTED = 1000


@dataclass
class Tally:
    read: Counter[str] = field(default_factory=Counter)  # by table
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by table and rule
    unreadable: list[UnreadableRow] = field(default_factory=list)

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.read.update(tally.read)
            total.dropped.update(tally.dropped)
            total.unreadable += tally.unreadable
        total.unreadable = sorted(total.unreadable)[:_LISTED]
        return total

    def dropped_by_table(self) -> dict[str, dict[str, int]]:
        tables: dict[str, dict[str, int]] = {}
        for (table, rule), count in sorted(self.dropped.items()):
            if count:
                tables.setdefault(table, {})[rule] = count
        return tables
