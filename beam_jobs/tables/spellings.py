"""Cells that Arrow cannot convert as they stand: other spellings of times, numbers, ids and truth values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from beam_jobs.tables.columns import BOOLEAN, ID, NUMBER, TIME
from hetev_core.errors import DataError
from tfrecords_spec.event_table import SHIFTED, UNZONED
from tfrecords_spec.text_values import PLAIN_NUMBER

EMPTY = ["", "NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "None", "NaN", "nan", "NaT", r"\N"]
"""No value, in a column that is not text."""

_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE_AND_CLOCK = re.compile(
    r"(\w+)[-/. ]+(\w+)[-/., ]+(\d+)(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?)?", re.I | re.A
)
_ZONED = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+ ?(Z|UTC|[-+][\d:]+)")
_COMPACT = re.compile(r"((?:19|2[012])\d{6})T?(\d{4}|\d{6})?")  # as HL7 writes them: 202401311405
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/ ](\d\d?)[-/ ]\d{4}\b")
_GROUPED = {
    ".": re.compile(r"[-+]?([1-9]\d{0,2}([, ']\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?"),
}


@dataclass
class Spellings:
    """One file's habits. They are learned from cells that allow one reading only, and never guessed."""

    path: str
    date_order: str | None = None  # "dmy" or "mdy"
    decimal_mark: str | None = None
    zones: set[str] = field(default_factory=set)  # SHIFTED and UNZONED. Copies share it

    def convert(self, name: str, cells: pa.Array, kind: pa.DataType) -> tuple[pa.Array, pa.Array]:
        """The values of a column of strings, and which cells held something else."""
        cells = cells.dictionary_encode()
        texts = pc.utf8_trim_whitespace(cells.dictionary)
        texts = pc.if_else(pc.is_in(texts, pa.array(EMPTY)), pa.scalar(None, pa.string()), texts)
        values = None
        if kind != NUMBER.type or self.decimal_mark != ",":
            with suppress(pa.ArrowInvalid):
                values = self._plain_times(texts) if kind == TIME.type else texts.cast(kind)
        if values is None:
            plain = [text and unicodedata.normalize("NFKC", text).replace("\u2212", "-") for text in texts.to_pylist()]
            parse = self._parser(name, kind, [text for text in plain if text])
            values = pa.array([parse(text) if text else None for text in plain], kind)
        unreadable = pc.and_(values.is_null(), texts.is_valid())
        return values.take(cells.indices), unreadable.take(cells.indices).fill_null(False)

    def _plain_times(self, texts: pa.Array) -> pa.Array:
        times = pc.replace_substring(texts, " UTC", "").cast(TIME.type)  # BigQuery's TIMESTAMP
        if pc.any(pc.ends_with(texts, " UTC")).as_py() is False:
            self.zones.add(UNZONED)
        return times

    def _parser(self, name: str, kind: pa.DataType, texts: list[str]) -> Callable[[str], Any]:
        if kind == ID.type:
            return _whole_number
        if kind == BOOLEAN.type:
            return lambda text: _TRUTH.get(text.lower())
        if kind == NUMBER.type:
            votes = Counter(marks[0] for text in texts if len(marks := _decimal_marks(text)) == 1)
            self.decimal_mark = self.decimal_mark or next((mark for mark, _ in votes.most_common(1)), None)
            return self._number
        self.date_order = self.date_order or self._find_date_order(name, texts)
        # Beside times with a zone, a date alone is a birthday or the like.
        unzoned = [text for text in texts if not (_ZONED.fullmatch(text) or text.endswith(" UTC"))]
        if any((":" in text or len(unzoned) == len(texts)) and self._time(text) for text in unzoned):
            self.zones.add(UNZONED)
        return self._time

    def _find_date_order(self, name: str, texts: list[str]) -> str | None:
        pairs = {(int(match[1]), int(match[2])) for match in map(_DAY_OR_MONTH_FIRST.match, texts) if match}
        day_first, month_first = any(a > 12 >= b for a, b in pairs), any(b > 12 >= a for a, b in pairs)
        if day_first != month_first:
            return "dmy" if day_first else "mdy"
        if any(a != b and max(a, b) <= 12 for a, b in pairs) or day_first:
            raise DataError(
                f"{self.path}: the dates in {name} could have the day or the month first. "
                "Pass --date-order dmy or --date-order mdy, or write them as 2024-01-31."
            )
        return None

    def _time(self, text: str) -> datetime | None:
        with suppress(ValueError, OverflowError):
            if _ZONED.fullmatch(text):
                time = datetime.fromisoformat(text.replace("UTC", "Z"))
                self.zones.update([SHIFTED] if time.utcoffset() else [])
                return time.astimezone(UTC).replace(tzinfo=None)
            if compact := _COMPACT.fullmatch(text):
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            if not (match := _DATE_AND_CLOCK.fullmatch(text.removesuffix(" UTC"))):
                return None
            first, second, third, hour, minute, seconds, fraction, half = match.groups("")
            if len(first) == 4 and first.isdigit():
                year, month, day = first, second, third
            elif first.isalpha() or (self.date_order == "mdy" and second.isdigit() and _DAY_OR_MONTH_FIRST.match(text)):
                month, day, year = first, second, third
            elif self.date_order == "mdy" and second.isdigit():
                return None
            else:
                day, month, year = first, second, third
            if len(year) != 4 or (half and int(hour) > 12):
                return None
            month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
            hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
            microseconds = int(fraction.ljust(6, "0")[:6])
            return datetime(int(year), month_number, int(day), hours, int(minute or 0), int(seconds or 0), microseconds)
        return None

    def _number(self, text: str) -> float | None:
        marks = _decimal_marks(text)
        if not marks or (len(marks) == 2 and "," in text and not self.decimal_mark):
            return None  # 1,234 is a thousand or about one
        mark = marks[0] if len(marks) == 1 else self.decimal_mark or "."
        plain = re.sub(r"[ ',]" if mark == "." else r"[ '.]", "", text).replace(",", ".")
        return float(plain) if re.match(PLAIN_NUMBER, plain) else None


def _decimal_marks(text: str) -> list[str]:
    """Those under which the text is a number."""
    return [mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(text)]


def _whole_number(text: str) -> int | None:
    match = re.fullmatch(r"([-+]?\d{1,19})(\.00?)?", text)  # 12.000 may be twelve thousand
    return int(match[1]) if match and abs(int(match[1])) < 2**63 else None
