"""From a table's header and first rows to its Shape. What would be a guess is an error that names the option."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hetev_core.errors import DataError
from hetev_core.tables import IGNORE, TIME, Reading, plain_name
from hetev_core.tables.columns import NO_HEADER, find_columns, locate
from hetev_core.tables.workbooks import is_workbook
from tfrecords_spec import leaks
from tfrecords_spec.coded import Text
from tfrecords_spec.event_columns import check_no_values_in, holds_numbers
from tfrecords_spec.exports import contents
from tfrecords_spec.exports.roles import (
    BARE_WORDS,
    DEAD,
    EVENT,
    INPUT,
    LABEL,
    NO,
    PATIENT,
    ROLES,
    STAY,
    VALUE_ROLES,
    YES,
)
from tfrecords_spec.exports.shapes import Shape

_SAMPLE_ROWS = 20_000
_STAY_DETAILS = ("discharge_time", "icu_end", "died", "disposition", "site")
_IDENTIFYING = re.compile(
    r"^unnamed|^(row|index|patient|mrn|ssn|nhs number|(patient|first|last|full|sur|fore)? ?name|address|phone|e ?mail)$"
    r"|(^| )(id|key|zip|postcode|by)$"
)
_NOTES = re.compile(r"^(text|note text|transcription|notes?|report|comments?|remarks?)$")
_OUTCOME = re.compile(r"^(y|target|class|status)$")
_UNIT_ENDING = re.compile(r"(units?|uom)$")
_NO_SUBJECT = "it has no subject_id"
_ASK = "; --column input=NAME lets it in"

Sample = dict[str, pa.Array]


def understand(
    path: str, first_rows: list[tuple[str, pa.Array]], reading: Reading, name: str = "", *, for_run: bool = False
) -> Shape:
    """The Shape of a table, from TableReader.first_rows.

    Args:
        name: the table's, if it is one of several. A table of bare values takes it as its code.
        for_run: the rows are to be scored. A run ignores codes that it does not know, and needs all that it does.
    """
    header = [column for column, _ in first_rows]
    sample = {column: cells.slice(0, _SAMPLE_ROWS) for column, cells in first_rows}
    inputs = [column for column in header if reading.names(INPUT, column)]
    roles, clocks = _find_roles(path, [column for column in header if column not in inputs], sample, reading)
    if "subject_id" not in roles:
        if "time" in roles or "admission_time" in roles:
            raise _no_column(path, "subject_id")
        return Shape(header, not_read=_NO_SUBJECT)
    if "prediction_time" in roles and "time" not in roles:
        return Shape(header, not_read="it holds labels, which --labels takes")

    shape = Shape(header, roles, clocks, in_workbook=is_workbook(path))
    shape = _with_stays_checked(path, shape, sample)
    if "time" not in roles and "known_time" in roles:
        shape = _renamed(shape, "known_time", "time")
    shape = (
        _timed(path, shape, sample, reading, name, for_run)
        if shape.has_events
        else _untimed(path, shape, sample, reading)
    )
    if repeated := [column for column in [*shape.measures, *shape.untimed] if header.count(column) > 1]:
        raise DataError(f"{path} has more than one column {repeated[0]}. Keep one.")
    return shape


def no_events(path: str, shape: Shape) -> DataError:
    return DataError(
        f"{path} holds no events. They need the columns subject_id and time, and either code or a column for each "
        "measure. If a column has another name, give it as in --column time=NAME."
        + (NO_HEADER if shape.not_read == _NO_SUBJECT else "")
    )


def _find_roles(
    path: str, header: list[str], sample: Sample, reading: Reading
) -> tuple[dict[str, str], dict[str, str]]:
    """Each role's column, and for a time that is spread over two columns, the one with the time of day."""
    header = [column for column in header if not _only_sounds_like_a_time(column, sample, reading)]
    # Apart, since a table that is its own label file has one column for time and prediction_time.
    positions = locate(path, header, PATIENT | STAY | EVENT, reading) | locate(path, header, LABEL, reading)
    roles = {role: header[position] for role, position in positions.items()}
    clocks = {}
    for role, column in list(roles.items()):
        if ROLES[role].kind == TIME.kind and contents.holds_clocks(sample[column]):
            others = [other for other in header if other != column]
            if not (dates := find_columns(others, {role: ROLES[role]}, reading)):
                raise DataError(
                    f"{path}: {column} has times of day with no dates. If the dates are in another column, name "
                    f"both, the time first: --column '{role}={column}' --column {role}=NAME."
                )
            roles[role], clocks[role] = others[dates[role][0]], column
    return roles, clocks


def _only_sounds_like_a_time(column: str, sample: Sample, reading: Reading) -> bool:
    """`Verified` may say when or whether, and `Admission` when or which."""
    is_named = any(plain_name(name) == plain_name(column) for _, name in reading.columns)
    return plain_name(column) in BARE_WORDS and not is_named and not contents.may_hold_times(sample[column])


def _with_stays_checked(path: str, shape: Shape, sample: Sample) -> Shape:
    if not shape.has_stays:
        return _without(shape, _STAY_DETAILS, "the table has no admission_time")
    if "disposition" in shape.roles and holds_numbers(sample[shape.roles["disposition"]]):
        shape = _without(shape, ["disposition"], "its numbers could mean anything; if 1 is death, see --column died=")
    if died := shape.roles.get("died"):
        text = contents.as_text(sample[died])
        if (text.present & ~text.matches(f"{YES}|{NO}|{DEAD}")).any():
            raise DataError(
                f"{path}: {died} should say whether the patient died in hospital, as 1 or 0, yes or no, or died or "
                f"alive. If it holds where patients went, pass --column 'disposition={died}'; otherwise "
                f"--column 'ignore={died}'."
            )
    return shape


def _timed(path: str, shape: Shape, sample: Sample, reading: Reading, name: str, for_run: bool) -> Shape:
    roles, free = shape.roles, _free_columns(shape, reading)
    has_values = any(role in roles for role in VALUE_ROLES)
    if code := roles.get("code"):
        is_certain = has_values or plain_name(code) == "code" or reading.names("code", code)
        numeric = [column for column in free if not _why_no_measure(column, sample) and holds_numbers(sample[column])]
        if is_certain or len(numeric) < 2:
            return _long(path, shape, sample, reading)
    elif has_values:
        if candidates := [column for column in free if not _why_no_measure(column, sample)]:
            raise DataError(
                f"{path} has no column code, to say what each value is. If that is {candidates[0]}, pass "
                f"--column 'code={candidates[0]}'."
            )
        units = contents.as_text(sample[roles["unit"]]).values if "unit" in roles else []
        occasions = _groups(shape, sample, ["subject_id", "time"], list(shape.clocks.values()))
        if not name or len(units) > 2 or len(occasions) > 1.1 * len(np.unique(occasions)):  # several measures
            raise _no_column(path, "code")
        return replace(_rest_left_out(shape, reading, "it has no role"), only_code=name)
    kept = {role: column for role, column in roles.items() if role not in ("code", "unit")}
    shape = replace(shape, roles=kept)
    stay = _groups(shape, sample, ["subject_id", "admission_id", "admission_time", "icu_start"])
    is_of_people = shape.has_stays or any(role in kept for role in PATIENT if role != "subject_id")
    if (
        name
        and is_of_people
        and not for_run
        and len(stay) >= contents.LEAST_STAYS
        and len(np.unique(stay)) == len(stay)
    ):
        # A table of patients or stays may have a date too, which says nothing of when its other columns were known.
        unnamed = [column for column in _free_columns(shape, reading) if not reading.names(INPUT, column)]
        shape = replace(shape, left_out=shape.left_out | dict.fromkeys(unnamed, f"it has no time of its own{_ASK}"))
    return _wide(path, shape, sample, reading, None if for_run else stay)


def _long(path: str, shape: Shape, sample: Sample, reading: Reading) -> Shape:
    free = _free_columns(shape, reading)
    if "numeric_value" not in shape.roles and "value" not in shape.roles:
        check_no_values_in([(column, sample[column]) for column in free], path, reading)
    named = [column for column in free if reading.names(INPUT, column)]
    return _rest_left_out(replace(shape, measures=dict.fromkeys(named)), reading, f"it has no role{_ASK}")


def _wide(path: str, shape: Shape, sample: Sample, reading: Reading, stay: np.ndarray | None) -> Shape:
    """`stay` numbers the sample's stays, if columns that never change within one are to be left out."""
    free = _free_columns(shape, reading)
    units = _unit_columns(free)
    left_out = dict(shape.left_out)
    for column in free:
        if reading.names(INPUT, column) or column in units.values():
            continue
        if reason := _why_no_measure(column, sample):
            left_out[column] = reason + _ASK
        elif stay is not None and contents.describes_the_stay(sample[column], stay):
            left_out[column] = f"it never changes within a stay, so it has no time of its own{_ASK}"
    measures = {column: units.get(column) for column in free if column not in left_out and column not in units.values()}
    plain_units = [column for column in measures if _UNIT_ENDING.fullmatch(plain_name(column))]
    if len(measures) == 2 and plain_units:
        measures = {column: plain_units[0] for column in measures if column != plain_units[0]}

    numeric = [column for column in measures if holds_numbers(sample[column])]
    if not numeric and any(_NOTES.match(_words(column)) or contents.holds_prose(sample[column]) for column in left_out):
        return Shape(shape.header, not_read="it holds notes")
    if not measures:
        return _untimed(path, _without(shape, EVENT, "no column is a measure"), sample, reading)
    _check_not_long(path, shape, sample, [c for c in measures if not reading.names(INPUT, c)], numeric)
    return _rest_left_out(replace(shape, measures=measures, left_out=left_out), reading, "its measure is not read")


def _check_not_long(path: str, shape: Shape, sample: Sample, measures: list[str], numeric: list[str]) -> None:
    """Read as a wide table, a long one would pool every test's values under one code."""
    if not 0 < len(numeric) <= 3:  # a value, and perhaps its reference range
        return
    occasion = _groups(shape, sample, ["subject_id", "time"], list(shape.clocks.values()))
    least_rows = 1 if len(numeric) == 1 else 10  # Several numbers make a wide table likelier.
    for words in measures:
        if words not in numeric and contents.names_the_measure(sample[words], sample[numeric[0]], occasion, least_rows):
            raise DataError(
                f"{path} has no column code, and {words} seems to say what {numeric[0]} is. If so, pass "
                f"--column 'code={words}' --column 'value={numeric[0]}'. If each column is a measure of its own, "
                f"pass --column 'input={words}'."
            )


def _untimed(path: str, shape: Shape, sample: Sample, reading: Reading) -> Shape:
    shape = replace(shape, roles={role: column for role, column in shape.roles.items() if role not in EVENT})
    free = _free_columns(shape, reading)
    named = [column for column in free if reading.names(INPUT, column)]
    if shape.has_stays or named or any(role in shape.roles for role in PATIENT if role != "subject_id"):
        return _rest_left_out(replace(shape, untimed=named), reading, f"it has no time{_ASK}")
    if dated := [column for column in free if contents.holds_dates(sample[column])]:
        raise DataError(
            f"{path} has no column time. If its rows are events at {dated[0]}, pass --column 'time={dated[0]}'; if "
            f"they are stays, --column 'admission_time={dated[0]}'; otherwise --column 'ignore={dated[0]}'."
        )
    return Shape(shape.header, not_read="it has no events with a time, and nothing of patients or stays")


def _why_no_measure(column: str, sample: Sample) -> str:
    words = _words(column)
    if _IDENTIFYING.search(words):
        return "it is an id or a name"
    if _OUTCOME.match(words) or _may_be_an_outcome(words):
        return "it may give the outcome away"
    if contents.holds_dates(sample[column]) or contents.holds_clocks(sample[column]):
        return "it holds times"
    if _NOTES.match(words) or contents.holds_prose(sample[column]):
        return "it holds notes"
    return "it holds lists" if pa.types.is_nested(sample[column].type) else ""


def _may_be_an_outcome(words: str) -> bool:
    untimed = np.ones(1, bool)
    return any(mask.any() for _, mask in leaks.giveaways(Text.of(pa.array([words])), [], untimed))


def _words(column: str) -> str:
    """`SepsisLabel` and `sepsis_label` give `sepsis label`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)
    return " ".join(re.split(r"[\s_.:-]+", spaced.lower())).strip()


def _unit_columns(columns: list[str]) -> dict[str, str]:
    """`Creatinine unit` has the units of `Creatinine`, or of `Creatinine value`."""
    units = {_UNIT_ENDING.sub("", plain_name(c)): c for c in columns if _UNIT_ENDING.search(plain_name(c))}
    stems = {column: re.sub(r"(value|result)$", "", plain_name(column)) for column in columns}
    return {column: units[stem] for column, stem in stems.items() if stem and stem in units}


def _groups(shape: Shape, sample: Sample, roles: list[str], more: list[str] | None = None) -> np.ndarray:
    """A number for each row, which rows share if they agree in those roles and columns."""
    columns = [shape.roles[role] for role in roles if role in shape.roles] + (more or [])
    keys = np.stack([contents.as_text(sample[column]).indices for column in columns], axis=1)
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def _free_columns(shape: Shape, reading: Reading) -> list[str]:
    used = {*shape.roles.values(), *shape.clocks.values(), *shape.left_out, *shape.untimed, *shape.measures}
    used.update(filter(None, shape.measures.values()))
    return [name for name in shape.header if name.strip() and name not in used and not reading.names(IGNORE, name)]


def _rest_left_out(shape: Shape, reading: Reading, reason: str) -> Shape:
    ignored = {name: "--column ignore names it" for name in shape.header if reading.names(IGNORE, name)}
    roles = {role: name for role, name in shape.roles.items() if role not in LABEL}
    labels = {name: "it belongs to the labels" for name in shape.roles.values() if name not in roles.values()}
    rest = dict.fromkeys(_free_columns(shape, reading), reason)
    return replace(shape, roles=roles, left_out=shape.left_out | ignored | labels | rest)


def _without(shape: Shape, roles: Iterable[str], reason: str) -> Shape:
    gone = {shape.roles[role]: reason for role in roles if role in shape.roles}
    kept = {role: column for role, column in shape.roles.items() if column not in gone}
    clocks = {role: column for role, column in shape.clocks.items() if role in kept}
    return replace(shape, roles=kept, clocks=clocks, left_out=shape.left_out | gone)


def _renamed(shape: Shape, old: str, new: str) -> Shape:
    roles = {new if role == old else role: column for role, column in shape.roles.items()}
    clocks = {new if role == old else role: column for role, column in shape.clocks.items()}
    return replace(shape, roles=roles, clocks=clocks)


def _no_column(path: str, role: str) -> DataError:
    return DataError(f"{path} has no column {role}. If it has another name, give it as in --column {role}=NAME.")
