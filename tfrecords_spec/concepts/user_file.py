"""The user's `--concepts` file: reading it, and drafting it."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from hetev_core.errors import DataError
from hetev_core.tables import CODE
from tfrecords_spec.concepts.catalogue import CONCEPTS, Concept, concept_named
from tfrecords_spec.concepts.mapping import ConceptMap, ConceptRow, converted, split_unit

CONCEPT_COLUMNS = {"code": CODE, "concept": CODE.or_empty, "unit": CODE.optional}

_NEUTRAL_WORDS = {"serum", "plasma", "blood", "arterial", "lab", "level", "result", "value", "measured", "s", "p"}
_FAR_FROM_USUAL = math.log(3)


def read_concept_rows(table: pa.Table, name: str = "The --concepts file") -> list[ConceptRow]:
    """Checks a table with CONCEPT_COLUMNS, and returns its distinct rows. `name` is the file's, for messages."""
    rows: dict[str, ConceptRow] = {}
    for given in table.to_pylist():
        try:
            row = _checked(ConceptRow(**given))
        except DataError as error:
            raise DataError(f"{name}: {error}") from None
        if rows.setdefault(row.code, row) != row:
            raise DataError(f"{name} has two different rows for the code {row.code[:80]!r}. Keep one.")
    if not rows:
        raise DataError(f"{name} has no rows. Each row has a code, its concept and its unit.")
    return list(rows.values())


def _checked(row: ConceptRow) -> ConceptRow:
    if row.concept is None:
        return row
    concept = concept_named(row.concept)
    if row.unit:
        converted(row.code, concept, row.unit)
    return ConceptRow(row.code, concept.name, row.unit)


class CodeSummary(NamedTuple):
    """What a lake holds of one code that has numbers."""

    code: str
    description: str
    events: int
    median: float


def draft_concepts(codes: Iterable[CodeSummary], known: ConceptMap) -> pa.Table:
    """A `--concepts` file to check and complete, with a row for each code that is no concept yet.

    Returns:
        code, concept, unit, check (what to look at), description, events and median. Suggestions come first.
    """
    rows: list[dict[str, Any]] = []
    for summary in codes:
        if not _is_mapped(summary.code, known):
            concept, unit, check = _suggestion(summary)
            rows.append({"code": summary.code, "concept": concept, "unit": unit, "check": check} | summary._asdict())
    rows.sort(key=lambda row: (row["concept"] is None, -row["events"], row["code"]))
    texts = dict.fromkeys(["code", "concept", "unit", "check", "description"], pa.string())
    return pa.Table.from_pylist(rows, pa.schema(texts | {"events": pa.int64(), "median": pa.float64()}))


def _is_mapped(code: str, known: ConceptMap) -> bool:
    try:
        return known.find(code) is not None
    except DataError:  # Its unit is the trouble, and the file is where to mend that.
        return False


def _suggestion(summary: CodeSummary) -> tuple[str | None, str | None, str | None]:
    """A concept, a unit and what to check."""
    name, unit = split_unit(summary.code)
    if not unit and (bracketed := re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]", name)):
        name, unit = bracketed.groups()
    described = re.sub(r"\s*\([^()]*\)$", "", summary.description)
    concept = _BY_WORDS.get(_words(name)) or _BY_WORDS.get(_words(described))
    if concept is None:
        return None, None, None
    if unit and concept.conversion_from(unit):
        far = _distance_from_usual(concept, unit, summary.median) > _FAR_FROM_USUAL
        return concept.name, unit, "Its median is far from the usual range." if far else "Suggested by its name."
    if unit:
        return None, None, f"Named like {concept.name}, whose unit is {concept.known_units()}."
    if concept.has_one_scale:
        return concept.name, concept.unit, "Suggested by its name."
    if concept.usual is None:
        return concept.name, None, f"Fill in the unit: {concept.known_units()}."
    units = [concept.unit, *concept.conversions]
    likeliest = min(units, key=lambda unit: _distance_from_usual(concept, unit, summary.median))
    return concept.name, likeliest, "Suggested by its name. The unit is a guess from its median."


def _distance_from_usual(concept: Concept, unit: str, median: float) -> float:
    """How far outside the usual range the median would be if it were in that unit, as the log of a ratio."""
    conversion = concept.conversion_from(unit)
    if conversion is None or concept.usual is None or concept.usual[0] < 0:
        return 0
    value, (low, high) = max((median + conversion.offset) * conversion.factor, 1e-9), concept.usual
    return math.log(max(value / high, low / value, 1))


def _words(name: str) -> frozenset[str]:
    """`Creatinine, serum` and `S-CREATININE` have the same words."""
    return frozenset(re.findall(r"[a-z0-9]+", name.lower())) - _NEUTRAL_WORDS


_BY_WORDS = {_words(name): each for each in CONCEPTS.values() for name in (*each.names, each.label, each.name)}
