"""What was understood of one table."""

from dataclasses import dataclass, field

from hetev_core.tables import RESULT, TEXT, Columns
from tfrecords_spec.event_columns import EVENT_COLUMNS, MEDS_COLUMNS
from tfrecords_spec.exports.roles import LABEL, ROLES

_NO_SUCH_NAME = "\0"


@dataclass(frozen=True)
class Shape:
    """Columns go by their names in the table's header."""

    header: list[str]
    roles: dict[str, str] = field(default_factory=dict)  # each role's column
    clocks: dict[str, str] = field(default_factory=dict)  # for a role that has a date: the column with its time of day
    measures: dict[str, str | None] = field(default_factory=dict)  # of a wide table, each with its column of units
    untimed: list[str] = field(default_factory=list)  # the columns that the user let in, in a table without events
    left_out: dict[str, str] = field(default_factory=dict)  # why
    only_code: str | None = None  # of a table of one measure, whose column is just called `value`
    not_read: str = ""  # why the whole table is left out
    in_workbook: bool = False
    five_columns: bool = False

    def in_five_columns(self) -> "Shape":
        """For a run of format 1, which learned from codes without units, and from results as mere text."""
        if "code" not in self.roles or "value" in self.roles or self.clocks:
            return self  # It could not have been read so.
        roles = {role: name for role, name in self.roles.items() if role in MEDS_COLUMNS and role != "unit"}
        return Shape(self.header, roles, five_columns=True)

    @property
    def has_events(self) -> bool:
        return "time" in self.roles

    @property
    def has_stays(self) -> bool:
        return "admission_time" in self.roles or "icu_start" in self.roles

    @property
    def columns(self) -> Columns:
        """For a TableReader. A measure NAME is read as `measure NAME`, with its units as `unit NAME`."""
        if self.five_columns:
            return {
                role: kind.named_exactly(self.roles.get(role, _NO_SUCH_NAME)) for role, kind in MEDS_COLUMNS.items()
            }
        columns = {f"clock {role}": TEXT.or_empty.named_exactly(name) for role, name in self.clocks.items()}
        for role, column in ROLES.items():
            if role in self.clocks:
                column = column.with_clock(f"clock {role}")
            if role in self.roles and role not in LABEL:
                is_key = role in ("subject_id", "code")
                columns[role] = (EVENT_COLUMNS[role] if is_key else column).named_exactly(self.roles[role])
            elif role in EVENT_COLUMNS and (self.only_code or "code" in self.roles):
                columns[role] = column.named_exactly(_NO_SUCH_NAME)
        for name in [*self.measures, *self.untimed]:
            columns[f"measure {name}"] = RESULT.or_empty.named_exactly(name)
            if unit := self.measures.get(name):
                columns[f"unit {name}"] = TEXT.or_empty.named_exactly(unit)
        return columns

    def description(self) -> list[tuple[str, str]]:
        """Each column with its meaning in words, after the table's own, which has no column."""
        if self.not_read:
            return [("", f"not read: {self.not_read}")]
        meanings = {name: role for role, name in self.roles.items()}
        meanings |= {name: f"time of day of {role}" for role, name in self.clocks.items()}
        meanings |= dict.fromkeys(self.measures, "measure") | dict.fromkeys(self.untimed, "input without a time")
        meanings |= {unit: f"unit of {name}" for name, unit in self.measures.items() if unit}
        meanings |= {name: f"not read: {reason}" for name, reason in self.left_out.items()}
        return [("", self._kind()), *((name, meanings[name]) for name in self.header if name in meanings)]

    def _kind(self) -> str:
        kinds = {
            "long, a row for each event": "code" in self.roles,
            "wide, a column for each measure": bool(self.measures),
            f"events of the code {self.only_code}": bool(self.only_code),
            "admissions": "admission_time" in self.roles,
            "ICU stays": "icu_start" in self.roles,
        }
        return "; ".join(kind for kind, holds in kinds.items() if holds) or "patients"
