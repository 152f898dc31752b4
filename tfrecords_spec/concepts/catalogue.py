"""The concepts, as concepts.toml defines them."""

import difflib
import re
import tomllib
from importlib.resources import files
from typing import Literal, NamedTuple

import msgspec

from hetev_core.errors import DataError
from tfrecords_spec.concepts.units import plain_unit


class Conversion(NamedTuple):
    """`(value + offset) * factor` is in the concept's unit."""

    factor: float = 1.0
    offset: float = 0.0


class Concept(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    number: int  # its place in CONCEPTS
    label: str  # for people
    kind: Literal["vital", "lab"]
    unit: str
    usual: tuple[float, float] | None = None
    usual_female: tuple[float, float] | None = None  # where women's range differs
    conversions: dict[str, float] = {}
    offsets: dict[str, float] = {}
    needs_unit: bool = False
    names: list[str] = []

    @property
    def code(self) -> str:
        """The code of its events, such as `creatinine//mg/dL`."""
        return f"{self.name}//{self.unit}"

    @property
    def description(self) -> str:
        """Such as `Creatinine (mg/dL)`."""
        return self.label if self.is_plain_number else f"{self.label} ({self.unit})"

    @property
    def is_plain_number(self) -> bool:
        """Whether it is a score, a ratio or a pH, whose unit is not worth showing."""
        return plain_unit(self.unit) == plain_unit("points")

    @property
    def has_one_scale(self) -> bool:
        """Whether a value with no unit can only mean one thing, as for heart rate and unlike for creatinine."""
        return not self.needs_unit and all(factor == 1 for factor in self.conversions.values())

    def conversion_from(self, unit: str | None) -> Conversion | None:
        """How values in `unit` become values in the concept's own. None where that is not known."""
        wanted = plain_unit(unit)
        if wanted == plain_unit(self.unit):
            return Conversion()
        if not wanted:
            return Conversion() if self.has_one_scale else None
        for other, factor in self.conversions.items():
            if plain_unit(other) == wanted:
                return Conversion(factor, self.offsets.get(other, 0.0))
        return None

    def known_units(self) -> str:
        """For a message."""
        return " or ".join([self.unit, *self.conversions])


def _read_concepts() -> dict[str, Concept]:
    tables = tomllib.loads(files("tfrecords_spec.concepts").joinpath("concepts.toml").read_text("utf-8"))
    return {
        name: msgspec.convert(fields | {"name": name, "number": number}, Concept)
        for number, (name, fields) in enumerate(tables.items())
    }


CONCEPTS = _read_concepts()
_BY_CODE = {concept.code: concept for concept in CONCEPTS.values()}


def as_concept_name(text: str) -> str:
    """`Heart Rate` becomes `heart_rate`."""
    return re.sub(r"[\s_-]+", "_", text.strip()).lower()


def concept_named(name: str) -> Concept:
    """The concept of that name, in any letter case. The error for an unknown name suggests the nearest."""
    if concept := CONCEPTS.get(as_concept_name(name)):
        return concept
    spellings = {as_concept_name(other): each.name for each in CONCEPTS.values() for other in (*each.names, each.name)}
    nearest = difflib.get_close_matches(as_concept_name(name), spellings, n=1)
    advice = f"Did you mean {spellings[nearest[0]]}?" if nearest else f"The concepts are {', '.join(CONCEPTS)}."
    raise DataError(f"There is no concept {name[:60]!r}. {advice}")


def concept_of_code(code: str) -> Concept | None:
    """The concept whose events have this code once they are rewritten, or None for a raw code."""
    return _BY_CODE.get(code)
