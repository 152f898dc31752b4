"""Which event types and categories a model knows, and how it scales numbers. Fitted on the training split alone."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
from msgspec import Struct
from numpy.typing import NDArray


class Scale(Struct):
    """Maps a value to the normal score of its rank, so that units and impossible values don't matter."""

    values: list[float]
    scores: list[float]


class EventType(Struct):
    code: str
    description: str
    patients: int
    scales: list[Scale | None]  # by slot


class Category(Struct):
    type: int  # position in Vocabulary.types
    slot: int
    text: str
    patients: int


class Vocabulary(Struct):
    """Both lists start with what most patients have."""

    min_count: int
    types: list[EventType]
    categories: list[Category]
    folded: bool = False  # whether strings are matched through `fold`
    patients: int = 0  # in training; 0 in runs of format 1
    median_age: float | None = None  # of those patients
    apart: list[str] = []  # codes that are matched exactly, as their values differ from those of a like spelling


@lru_cache(maxsize=1 << 16)
def fold(string: str) -> str:
    """Equal for spellings that differ only in letter case, spacing, the width of letters or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", string).casefold().split()).removesuffix(".")


def look_up(strings: pa.StringArray, chosen: NDArray[np.int32], number_of: Callable[[str], int]) -> NDArray[np.int64]:
    """`number_of(strings[n])` for each n in `chosen`. It is called once for each string that is used."""
    used = np.zeros(len(strings), bool)
    used[chosen] = True
    numbers = np.zeros(len(strings), np.int64)
    numbers[used] = [number_of(string) for string in strings.filter(used).to_pylist()]
    return numbers[chosen]
