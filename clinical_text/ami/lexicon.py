"""The classes of words and patterns that the rules know, with a user's additions."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from importlib.resources import files

from clinical_text.ami.patterns import Compiler, Pattern
from hetev_core.errors import DataError

SYMPTOM, ECG, LAB, DIAGNOSIS, CATH = TYPES = ("Symptom", "ECG", "Lab", "Diagnosis", "Cath")


class Lexicon(dict[str, Pattern]):
    """Each class's pattern.

    Args:
        terms: Pairs of a class and a phrase or pattern to add to it.
        words: Each class's definition, in place of the built-in ones.
    """

    def __init__(self, terms: Iterable[tuple[str, str]] = (), words: dict[str, str] | None = None) -> None:
        definitions = words or built_in_words()
        names = {plain_name(name): name for name in definitions}
        additions: dict[str, list[str]] = {}
        for name, term in terms:
            if plain_name(name) not in names:
                raise DataError(
                    f"The term {term!r} has the type {name!r}. Use one of {', '.join(TYPES)}, "
                    "or a class that docs/extract.md lists, such as chest_pain or troponin."
                )
            additions.setdefault(names[plain_name(name)], []).append(term)
        compiler = Compiler(definitions, additions)
        super().__init__((name, compiler.compile(name)) for name in definitions)
        self.alphabet = compiler.alphabet
        for name in additions:
            try:
                self[name].regex  # noqa: B018
            except re.error as error:
                raise DataError(f"A pattern added to {name} cannot be used: {error.msg}.") from None


def built_in_words() -> dict[str, str]:
    """The definition of each class, from the files in words/."""
    definitions: dict[str, str] = {}
    for file in sorted(files(__package__).joinpath("words").iterdir(), key=str):
        definitions |= tomllib.loads(file.read_text("utf-8"))
    return definitions


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).lower()
