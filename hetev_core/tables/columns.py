"""What a reader asks of a table's columns, and how it finds them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from hetev_core.errors import DataError
from hetev_core.tables.options import Reading, plain_name

STRINGS = pa.dictionary(pa.int32(), pa.string())
IGNORE = "ignore"
"""The role in --column ignore=NAME."""
NO_HEADER = " The first row must name the columns. BigQuery's EXPORT DATA writes it only with header=true."


@dataclass(frozen=True)
class Column:
    """By default the column must exist, and a row without a value in it is unreadable."""

    kind: str
    type: pa.DataType
    expected: str  # completes "subject_id is not ..."
    may_be_empty: bool = False
    may_be_absent: bool = False
    other_names: tuple[str, ...] = ()  # by preference
    exact_name: str | None = None  # found by this alone, as a table may have both Ca and CA
    only_one: bool = False  # two columns under its names are an error, as one would be lost
    tells_dates: bool = False
    dates_by: str | None = None
    min_days: int = 1
    clock: str | None = None  # of a TIME: the earlier TEXT column that has its time of day
    ignored_zones: tuple[str, ...] = ()  # kinds of times.py that say nothing about this column's clock
    number_beside: str | None = None  # of a RESULT: the column that, where filled, already has its number
    needs_number: bool = False  # of a RESULT: words alone do not fit it

    @property
    def is_repetitive(self) -> bool:
        """Whether it is best read as a dictionary of distinct strings."""
        return self.type in (STRINGS, RESULT.type)

    @property
    def or_empty(self) -> "Column":
        return replace(self, may_be_empty=True)

    @property
    def optional(self) -> "Column":
        """A table without the column reads as if it were empty."""
        return replace(self, may_be_empty=True, may_be_absent=True)

    def or_named(self, *names: str, only_one: bool = False) -> "Column":
        """The column is also found under these names. The first that the table has is read."""
        return replace(self, other_names=names, only_one=only_one)

    def named_exactly(self, name: str) -> "Column":
        return replace(self, exact_name=name)

    def dated(self, by: str | None = None, min_days: int = 1) -> "Column":
        """A TIME column NAME that comes with a boolean column NAME_is_date: which cells held only a date.

        Databases and data frames store a date as midnight. So a column that is all midnights, on at least `min_days`
        days, holds dates too. So do the rows of a code, in the column `by`, that is at midnight day after day.
        """
        return replace(self, tells_dates=True, dates_by=by, min_days=min_days)

    def with_clock(self, name: str) -> "Column":
        return replace(self, clock=name)

    def ignoring_zones(self, *kinds: str) -> "Column":
        return replace(self, ignored_zones=kinds)


Columns = Mapping[str, Column]

ID = Column("whole number", pa.int64(), "a whole number")
IDENTIFIER = Column("identifier", STRINGS, "a whole id: it was stored as a number and has lost digits")
"""Text as given, so 0017 is not 17. But 17.0 is 17, and NULL or NA is empty."""
TIME = Column("time", pa.timestamp("us"), "a date and time with a four-digit year, such as 2024-01-31 14:05")
NUMBER = Column("number", pa.float64(), "a number written in one clear way, such as -1234.5")
BOOLEAN = Column("boolean", pa.bool_(), "true or false")
TEXT = Column("text", STRINGS, "text")
"""Short and repetitive: trimmed, normalised and dictionary-encoded. NULL, NA and the like are empty."""
CODE = Column("code", STRINGS, "text")
"""Like TEXT, but NA is sodium."""
VERBATIM = Column("verbatim", pa.string(), "text")
"""Every character as it is in the file."""
RESULT = Column("result", pa.struct({"number": NUMBER.type, "text": STRINGS}), "a result")
"""A column that holds both numbers and words."""


def find_columns(header: Sequence[str], columns: Columns, reading: Reading) -> dict[str, list[int]]:
    """For each wanted column that the header has, the positions that it could be at, the best first."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(plain_name(name), []).append(position)

    exact = {role: column.exact_name for role, column in columns.items() if column.exact_name is not None}
    found = {role: [at for at, name in enumerate(header) if name == exact[role]] for role in exact}
    found = {role: chosen for role, chosen in found.items() if chosen}
    settled, taken = set(exact), set()
    roles = {plain_name(role): role for role in columns if role not in exact}
    for given_role, name in reading.columns:
        role = roles.get(plain_name(given_role))
        if role and not name:
            settled.add(role)
        elif role and role not in found and plain_name(name) in positions:
            found[role] = positions[plain_name(name)]
        elif plain_name(given_role) == IGNORE:
            taken.update(positions.get(plain_name(name), []))

    taken.update(position for chosen in found.values() for position in chosen)
    for role, column in columns.items():
        if role in found or role in settled:
            continue
        names = dict.fromkeys(map(plain_name, (role, *column.other_names)))
        matches = [positions[name] for name in names if name in positions and taken.isdisjoint(positions[name])]
        if matches:
            found[role] = [position for match in matches for position in match] if column.only_one else matches[0]
    return found


def locate(path: str, header: Sequence[str], columns: Columns, reading: Reading) -> dict[str, int]:
    """The position of each wanted column that the header has. A missing or repeated one is an error."""
    found = find_columns(header, columns, reading)
    needed = [name for name, column in columns.items() if not column.may_be_absent]
    if missing := [name for name in needed if name not in found]:
        raise DataError(
            f"{path} has no column {', '.join(missing)}. Its header must name {', '.join(needed)}. "
            f"If a column has another name, give it as in --column {missing[0]}=NAME.{'' if found else NO_HEADER}"
        )
    for role, positions in found.items():
        names = list(dict.fromkeys(header[position].strip() for position in positions))
        if len(set(map(plain_name, names))) > 1:
            raise DataError(
                f"{path} has both {' and '.join(names)}, and only one can be its {role}. "
                f"Choose it, as in --column {role}={names[0]}."
            )
        if len(positions) > 1:
            raise DataError(f"{path} has more than one column {role}. Keep one.")
    return {role: positions[0] for role, positions in found.items()}


def check_named_columns(reading: Reading, roles: Collection[str], headers: Iterable[Sequence[str]]) -> None:
    """Refuses a --column that would do nothing: its role is not among `roles`, or no header has its name."""
    known_roles = {IGNORE, *map(plain_name, roles)}
    known_names = {plain_name(name) for header in headers for name in header}
    for role, name in reading.columns:
        if plain_name(role) not in known_roles:
            raise DataError(f"--column {role}={name} names no role of these tables. They are {', '.join(roles)}.")
        if name and plain_name(name) not in known_names:
            raise DataError(f"--column {role}={name} names a column that no table has.")
