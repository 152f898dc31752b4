"""What the user says about how their tables are written."""

import codecs
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Self

from msgspec import Struct

from hetev_core.errors import DataError

MAX_UNREADABLE_PERCENT = 1.0
ColumnOption = str | Iterable[str] | Mapping[str, str] | None


class Reading(Struct, frozen=True):
    """The options that every reader of tables takes."""

    date_order: str | None = None  # "dmy" or "mdy"
    max_unreadable: float = MAX_UNREADABLE_PERCENT  # percent of one file's rows
    encoding: str = "utf-8"
    columns: tuple[tuple[str, str], ...] = ()  # (role, the user's name for it); an empty name means "there is none"
    quoted_tabs: bool = True  # False where quotation marks in a tab-separated file are known to be plain text

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise DataError(f"--date-order is dmy or mdy, and got {self.date_order}.")
        if not 0 <= self.max_unreadable <= 100:
            raise DataError("--max-unreadable is a percentage, from 0 to 100.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise DataError(
                f"--encoding takes a name such as utf-8, windows-1252 or utf-16, and got {self.encoding}."
            ) from None

    @classmethod
    def of(
        cls,
        *,
        column: ColumnOption = None,
        encoding: str | None = None,
        date_order: str | None = None,
        max_unreadable: float = MAX_UNREADABLE_PERCENT,
    ) -> Self:
        """From a workflow's keyword arguments. `column` is "ROLE=NAME", a list of those, or {role: name}."""
        if isinstance(column, Mapping):
            pairs = list(column.items())
        else:
            given = [column] if isinstance(column, str) else column or []
            pairs = [_role_and_name(text) for text in given]
        return cls(date_order, max_unreadable, encoding or "utf-8", tuple(pairs))

    def names(self, role: str, name: str) -> bool:
        """Whether --column ROLE=NAME was given."""
        return (plain_name(role), plain_name(name)) in [tuple(map(plain_name, pair)) for pair in self.columns]

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    def wrong_encoding(self, path: str) -> DataError:
        """The error for a file that cannot be decoded."""
        if not self.is_utf8:
            return DataError(
                f"{path} is not {self.encoding.upper()} text. --encoding applies to every text file of the command, "
                "labels included, so save them all in one encoding and name that."
            )
        return DataError(
            f"{path} is not {self.encoding.upper()} text. Name its encoding, as in --encoding windows-1252 or "
            "--encoding utf-16, or save it as UTF-8."
        )


@lru_cache(4096)
def plain_name(name: str) -> str:
    """`Subject ID`, `SUBJECT_ID` and `subjectId` are one name."""
    return re.sub(r"[\s_-]+", "", name).lower()


def _role_and_name(text: str) -> tuple[str, str]:
    role, equals, name = text.partition("=")
    if not (equals and role.strip()):
        raise DataError(f"--column takes ROLE=NAME, such as subject_id=MRN, and got {text}.")
    return role.strip(), name.strip()
