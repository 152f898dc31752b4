"""Cells of times: their spellings, their zones, and whether they hold only a date."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.errors import DataError
from hetev_core.tables.columns import TIME, Column
from hetev_core.tables.text import NO_VALUE, cast_or_none, distinct, misfits, plain_digits

DAY = 86_400_000_000  # microseconds
UTC, SHIFTED, UNZONED = "utc", "shifted", "unzoned"
"""Times in UTC, times that were moved to UTC from another zone, and times that name no zone."""

DAYS_THAT_SHOW_DATES = 3  # By chance, one in 14,000 hourly codes with three events has them all at midnight.
CLOCK = r"(?i)^(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE_AND_CLOCK = re.compile(
    r"(\w+)[-/. ]+(\w+)[-/., ]+(\d+)(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?)?", re.I | re.A
)
_ZONE = re.compile(r"(.*\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?|\d{8}T?\d{4,6}) ?(Z|UTC|GMT|([-+])(\d\d):?(\d\d)?)", re.I)
_COMPACT = re.compile(r"((?:19|2[012])\d{6})T?(\d{4}|\d{6})?")  # as HL7 writes them: 202401311405
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/ ](\d\d?)[-/ ]\d{4}\b")


@dataclass
class TimeHabits:
    """What one file shows of its times. It is learned from cells that allow one reading only, and never guessed."""

    date_order: str | None = None  # "dmy" or "mdy"
    zones: set[str] = field(default_factory=set)
    with_clock: set[str] = field(default_factory=set)  # the columns that have a time other than midnight
    midnight_looks_like_a_date: bool = False  # as in a workbook


class Times(NamedTuple):
    utc: pa.Array  # or as written, where there is no zone
    local: pa.Array
    written_as_date: NDArray[np.bool_]
    unreadable: pa.Array | None = None


def check_zones(found_in: Mapping[str, str]) -> None:
    """Refuses times with a zone beside times without one. `found_in` names a file for each kind that was read."""
    zoned = found_in.get(SHIFTED) or found_in.get(UTC)
    if zoned and UNZONED in found_in:
        raise DataError(
            f"{zoned} has times with a zone, and {found_in[UNZONED]} has times without one. They may be "
            "hours apart, which would let later events into a prediction. Give every time its zone, or none."
        )


def end_of_day(times: NDArray[np.int64], is_date: NDArray[np.bool_]) -> NDArray[np.int64]:
    """When events became known, in microseconds: one that has only a date may have come at the day's last moment."""
    return np.where(is_date, times + (DAY - 1), times)


def read_times(path: str, name: str, cells: pa.Array, column: Column, habits: TimeHabits) -> Times:
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        times, zones = _stored_times(cells)
    elif pa.types.is_string(cells.type) and (plain := cast_or_none(cells, TIME.type)) is not None:
        times, zones = Times(plain, plain, _is_short(cells)), {UNZONED}
    else:
        times, zones = _spelled_times(path, name, cells, habits)
    if times.utc.null_count < len(cells):
        habits.zones |= zones - set(column.ignored_zones)
    return times


def with_clock(dates: Times, clocks: pa.DictionaryArray) -> Times:
    """Adds times of day from a column of their own. A date stays a date where that has none."""
    since_midnight = pa.array([_clock(text) for text in clocks.dictionary.to_pylist()], pa.duration("us"))
    since_midnight = since_midnight.take(clocks.indices)
    at_midnight = dates.local.cast(pa.int64()).fill_null(1).to_numpy() % DAY == 0
    added = pc.if_else(at_midnight, since_midnight, None).fill_null(0)
    is_date = at_midnight & ~_filled(since_midnight)
    return Times(pc.add(dates.utc, added), pc.add(dates.local, added), is_date, dates.unreadable)


def only_dates(
    name: str, times: Times, codes: pa.DictionaryArray | None, column: Column, habits: TimeHabits
) -> pa.Array:
    """Which cells hold a date with no time of day. See Column.dated."""
    local = times.local.cast(pa.int64()).fill_null(1).to_numpy()
    days = local // DAY
    midnight = days * DAY == local
    has_clock = ~midnight & _filled(times.local)
    if has_clock.any():
        habits.with_clock.add(name)
    if not midnight.any() or (name not in habits.with_clock and len(np.unique(days[midnight])) >= column.min_days):
        return pa.array(midnight)

    is_date = times.written_as_date & (bool(column.clock) or not habits.midnight_looks_like_a_date)
    if codes is not None:
        code = codes.indices.fill_null(len(codes.dictionary)).to_numpy()
        is_clocked = np.zeros(len(codes.dictionary) + 1, bool)
        is_clocked[code[has_clock]] = True
        rows = np.flatnonzero(midnight & ~is_clocked[code])
        code_days = np.unique(code[rows].astype(np.int64) << 32 | (days[rows] & 0xFFFFFFFF))
        day_counts = np.bincount(code_days >> 32, minlength=len(is_clocked))
        is_date[rows] |= times.written_as_date[rows] | (day_counts[code[rows]] >= DAYS_THAT_SHOW_DATES)
    return pa.array(is_date)


def _clock(text: str) -> timedelta | None:
    if not (match := re.match(CLOCK, text)):
        return None
    hour, minute, second, half = match.groups("")
    return timedelta(hours=_hours(hour, half), minutes=int(minute), seconds=float(second or 0))


def _hours(hour: str, half: str) -> int:
    """On the 24-hour clock. `half` is am, pm or empty."""
    return int(hour) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hour or 0)


def _filled(cells: pa.Array) -> NDArray[np.bool_]:
    return cells.is_valid().to_numpy(zero_copy_only=False)


def _is_short(iso_texts: pa.Array) -> NDArray[np.bool_]:
    return pc.equal(pc.binary_length(iso_texts), len("2024-01-31")).fill_null(False).to_numpy(zero_copy_only=False)


def _stored_times(cells: pa.Array) -> tuple[Times, set[str]]:
    utc = cells.cast(TIME.type, safe=False)
    is_date = _filled(cells) & pa.types.is_date(cells.type)
    zone = getattr(cells.type, "tz", None)
    if zone is None:
        return Times(utc, utc, is_date), {UNZONED}
    if zone.upper() in ("UTC", "ETC/UTC", "+00:00"):
        return Times(utc, utc, is_date), {UTC}
    return Times(utc, pc.local_timestamp(cells).cast(TIME.type, safe=False), is_date), {SHIFTED}


def _spelled_times(path: str, name: str, cells: pa.Array, habits: TimeHabits) -> tuple[Times, set[str]]:
    texts, indices = distinct(cells, NO_VALUE)
    bare = pc.replace_substring_regex(texts, "( UTC|Z)$", "")  # BigQuery's and JSON's, which Arrow then reads
    if (local := cast_or_none(bare, TIME.type)) is not None:
        utc, is_date = local, _is_short(bare)
        in_utc = pc.not_equal(bare, texts).fill_null(False).to_numpy(zero_copy_only=False)
        zone = np.where(in_utc, UTC, UNZONED)
    else:
        spelled = plain_digits(texts)
        habits.date_order = habits.date_order or _date_order(path, name, [text for text in spelled if text])
        parsed = [_parse(text or "", habits.date_order) for text in spelled]
        utc = pa.array([time.utc for time in parsed], TIME.type)
        local = pa.array([time.local for time in parsed], TIME.type)
        is_date = np.array([time.is_date for time in parsed], bool)
        zone = np.array([time.zone for time in parsed])
    # Beside times with a zone, a date alone is a birthday or the like.
    zones = set(np.unique(zone[_filled(utc) & ~is_date]).tolist()) or {UNZONED}
    each_is_date = pa.array(is_date).take(indices).fill_null(False).to_numpy(zero_copy_only=False)
    return Times(utc.take(indices), local.take(indices), each_is_date, misfits(texts, utc, indices)), zones


def _date_order(path: str, name: str, texts: list[str]) -> str | None:
    pairs = {(int(match[1]), int(match[2])) for match in map(_DAY_OR_MONTH_FIRST.match, texts) if match}
    day_first = any(first > 12 >= second for first, second in pairs)
    month_first = any(second > 12 >= first for first, second in pairs)
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    if day_first or any(first != second and max(first, second) <= 12 for first, second in pairs):
        raise DataError(
            f"{path}: the dates in {name} could have the day or the month first. "
            "Pass --date-order dmy or --date-order mdy, or write them as 2024-01-31."
        )
    return None


class _Parsed(NamedTuple):
    utc: datetime | None = None
    local: datetime | None = None
    is_date: bool = False
    zone: str = UNZONED


def _parse(text: str, date_order: str | None) -> _Parsed:
    offset, zone = timedelta(), UNZONED
    if zoned := _ZONE.fullmatch(text):
        text, _, sign, hours, minutes = zoned.groups("0")
        offset = timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1)
        zone = SHIFTED if offset else UTC
    with suppress(ValueError, OverflowError):
        if compact := _COMPACT.fullmatch(text):
            local = datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            return _Parsed(local - offset, local, not compact[2], zone)
        if match := _DATE_AND_CLOCK.fullmatch(text.removesuffix(" UTC")):
            local = _date_and_clock(match, date_order)
            return _Parsed(local - offset, local, not match[4], zone)
    return _Parsed()


def _date_and_clock(match: re.Match[str], date_order: str | None) -> datetime:
    """Raises ValueError for what is no time."""
    first, second, third, hour, minute, seconds, fraction, half = match.groups("")
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (date_order == "mdy" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) != 4 or (half and int(hour) > 12):
        raise ValueError
    month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    hours = _hours(hour, half)
    microseconds = int(fraction.ljust(6, "0")[:6])
    return datetime(int(year), month_number, int(day), hours, int(minute or 0), int(seconds or 0), microseconds)
