"""A note as sentences that patterns can search, and the mentions found in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from clinical_text.ami.lexicon import Lexicon
from clinical_text.sections import find_sections
from clinical_text.sentences import find_sentences
from clinical_text.tokens import Tokens, tokenize

PRESENT, ABSENT, PAST, POSSIBLE, FAMILY = ASSERTIONS = ("Present", "Absent", "Past", "Possible", "Family")

_LONGEST_SENTENCE = 1500  # characters. Work within a sentence is quadratic, so this keeps a note's linear.
_SECTIONS = ("family_section", "final_section", "advice_section", "past_section")
LEADING_POINT = "０"  # a digit, so that .35 is one token
# Each keeps its length: two uses of a dash that mean something, a decimal comma, and a number with a leading point.
_RESPELLINGS = (
    (re.compile("->"), " →"),
    (re.compile(r"\(-\)"), "(⊖)"),
    (re.compile(r",(?<=\d,)(?:(?=\d\d?(?![\d.,]\d|\d))|(?<=\b0,)(?=\d))"), "."),
    (re.compile(r"\.(?<=[\s<>=(:-]\.)(?=\d)"), LEADING_POINT),
)

Match = re.Match[str]


class Sentence:
    """Positions count its tokens, dashes left out."""

    def __init__(self, lexicon: Lexicon, text: str, start: int, section: str | None = None) -> None:
        self.lexicon, self.text, self.start, self.section = lexicon, text, start, section
        self.codes = lexicon.alphabet.spell(text)

    @cached_property
    def tokens(self) -> Tokens:
        """With offsets into the note."""
        words, starts, ends = tokenize(self.text)
        kept = list(map(self.lexicon.alphabet.__getitem__, words))
        shifted = ([self.start + at for at in compress(offsets, kept)] for offsets in (starts, ends))
        return Tokens(list(compress(words, kept)), *shifted)

    def offsets(self, first: int, end: int) -> tuple[int, int]:
        return self.tokens.starts[first], self.tokens.ends[end - 1]

    def search(self, name: str, first: int = 0, end: int = _LONGEST_SENTENCE) -> Match | None:
        pattern = self.lexicon[name]
        return pattern.regex.search(self.codes, max(first, 0), end) if pattern.may_match(self.codes) else None

    def match(self, name: str, first: int) -> Match | None:
        pattern = self.lexicon[name]
        return pattern.regex.match(self.codes, first) if pattern.may_match(self.codes) else None

    def all(self, name: str, first: int = 0, end: int = _LONGEST_SENTENCE) -> list[Match]:
        pattern = self.lexicon[name]
        return list(pattern.regex.finditer(self.codes, max(first, 0), end)) if pattern.may_match(self.codes) else []


def number(token: str) -> float:
    if token.startswith(LEADING_POINT) and token.isdecimal():
        token = f"0.{token[1:]}"
    return min(float(token.replace(",", "")), 1e12)  # JSON has no infinity


class Measurement(NamedTuple):
    value: float
    unit: str | None
    comparison: str | None = None  # "<" or ">"


@dataclass
class Mention:
    type: str
    sentence: int
    first: int  # tokens of that sentence
    last: int  # exclusive
    start: int  # characters of the note
    end: int
    assertion: str = PRESENT
    cue: str | None = None  # the class of the words that decided the assertion
    code: str | None = None  # ICD
    analyte: str | None = None
    results: list[Measurement] = field(default_factory=list)


def read_sentences(lexicon: Lexicon, text: str) -> list[Sentence]:
    sections = find_sections(text)
    bounds = find_sentences(text, sections)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    sentences, kind = [], None
    sections.reverse()
    for start, end in bounds:
        while sections and sections[-1].start <= start:
            section = sections.pop()
            heading = Sentence(lexicon, section.name, 0)
            if not (heading.match("subheading", 0) and text.startswith(("\n", "\r", " \n"), section.body)):
                kind = next((name for name in _SECTIONS if heading.search(name)), None)
        for first, last in _pieces(text, start, end):
            sentence = Sentence(lexicon, text[first:last], first, kind)
            if kind in ("family_section", "past_section") and _back_to_present(sentence):
                sentence.section = kind = None
            sentences.append(sentence)
    return sentences


def _back_to_present(sentence: Sentence) -> bool:
    """Running text often takes up the present illness under no heading of its own."""
    if not sentence.search("back_to_present"):
        return False
    if sentence.section == "family_section":
        return not sentence.search("family_before")
    return not sentence.search("dated")


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST_SENTENCE:
        limit = start + _LONGEST_SENTENCE
        cut = next((at + 1 for mark in ".;,\n " if (at := text.rfind(mark, limit - 500, limit)) > 0), limit)
        yield start, cut
        start = cut
    yield start, end
