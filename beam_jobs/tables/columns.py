"""What a reader asks of a table's columns, and how it finds them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from hetev_core.errors import DataError


@dataclass(frozen=True)
class Column:
    """By default the column must exist, and a row without a value in it is unreadable."""

    type: pa.DataType
    expected: str  # completes "subject_id is not ..."
    may_be_empty: bool = False
    may_be_absent: bool = False
    misnomers: tuple[str, ...] = ()  # an optional column under one of these names would be lost unnoticed
    hint: str = ""  # follows "Rename it"

    @property
    def or_empty(self) -> "Column":
        return replace(self, may_be_empty=True)

    @property
    def optional(self) -> "Column":
        """A table without the column reads as if it were empty."""
        return replace(self, may_be_empty=True, may_be_absent=True)


Columns = Mapping[str, Column]

ID = Column(pa.int64(), "a whole number")
TIME = Column(pa.timestamp("us"), "a date and time with a four-digit year, such as 2024-01-31 14:05")
NUMBER = Column(pa.float64(), "a number written in one clear way, such as -1234.5")
BOOLEAN = Column(pa.bool_(), "true or false")
TEXT = Column(pa.dictionary(pa.int32(), pa.string()), "text")
"""Short and repetitive: trimmed, normalised and dictionary-encoded."""
VERBATIM = Column(pa.string(), "text")
"""Every character as it is in the file."""


def plain_name(name: str) -> str:
    """`Subject ID`, `SUBJECT_ID` and `subjectId` are one name."""
    return re.sub(r"[\s_-]+", "", name).lower()


def locate(path: str, header: Sequence[str], columns: Columns) -> dict[str, int]:
    """The position of each wanted column that the header has."""
    names = [plain_name(name) for name in header]
    if missing := [name for name, column in columns.items() if not (column.may_be_absent or plain_name(name) in names)]:
        needed = ", ".join(name for name, column in columns.items() if not column.may_be_absent)
        raise DataError(f"{path} has no column {', '.join(missing)}. Its header must name {needed}.")
    for name, column in columns.items():
        if plain_name(name) not in names and (
            near := [found for found in header if plain_name(found) in column.misnomers]
        ):
            raise DataError(
                f"{path} has a column {near[0]} and no {name}. Rename it{column.hint}, or remove it if unneeded."
            )
    if repeated := [name for name in columns if names.count(plain_name(name)) > 1]:
        raise DataError(f"{path} has more than one column {', '.join(repeated)}. Keep one.")
    return {name: names.index(plain_name(name)) for name in columns if plain_name(name) in names}
