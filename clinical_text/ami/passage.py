"""A note as sentences that patterns can search, and the mentions found in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, compress
from typing import NamedTuple

from clinical_text.ami.lexicon import Lexicon
from clinical_text.ami.patterns import DASHES
from clinical_text.sections import find_sections
from clinical_text.sentences import find_sentences
from clinical_text.tokens import TOKEN, Tokens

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

    __slots__ = ("_present", "_tokens", "codes", "lexicon", "section", "start", "text")

    def __init__(self, lexicon: Lexicon, text: str, start: int, section: str | None = None) -> None:
        self.lexicon, self.text, self.start, self.section = lexicon, text, start, section
        self.codes = lexicon.alphabet.spell(text)
        self._tokens: Tokens | None = None
        self._present: frozenset[str] | None = None

    @property
    def tokens(self) -> Tokens:
        """With offsets into the note."""
        if self._tokens is None:
            pieces = TOKEN.split(self.text)  # gaps and tokens by turns
            offsets = list(accumulate(map(len, pieces), initial=self.start))
            words, starts, ends = pieces[1::2], offsets[1:-1:2], offsets[2::2]
            if len(words) != len(self.codes):
                kept = [word not in DASHES for word in words]
                words = list(compress(words, kept))
                starts, ends = list(compress(starts, kept)), list(compress(ends, kept))
            self._tokens = Tokens(words, starts, ends)
        return self._tokens

    def offsets(self, first: int, end: int) -> tuple[int, int]:
        tokens = self.tokens
        return tokens.starts[first], tokens.ends[end - 1]

    def search(self, name: str, first: int = 0, end: int = _LONGEST_SENTENCE) -> Match | None:
        regex = self._regex(name)
        return regex.search(self.codes, first, end) if regex else None

    def match(self, name: str, first: int) -> Match | None:
        regex = self._regex(name)
        return regex.match(self.codes, first) if regex else None

    def all(self, name: str, first: int = 0, end: int = _LONGEST_SENTENCE) -> list[Match]:
        regex = self._regex(name)
        return list(regex.finditer(self.codes, first, end)) if regex else []

    def _regex(self, name: str) -> re.Pattern[str] | None:
        """None if the sentence has no word that a match needs. A regex takes a position below 0 for 0."""
        if self._present is None:
            self._present = frozenset(self.codes)
        pattern = self.lexicon[name]
        return None if pattern.needs and pattern.needs.isdisjoint(self._present) else pattern.regex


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
    is_paraphrase: bool = False  # evidence, but no span
    code: str | None = None  # ICD
    analyte: str | None = None
    results: list[Measurement] = field(default_factory=list)


def respelled(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def read_sentences(lexicon: Lexicon, text: str) -> list[Sentence]:
    """The sentences as stored crf runs learned them, which must never change. The rules use `read_structure`."""
    sections = find_sections(text)
    bounds = find_sentences(text, sections)
    text = respelled(text)
    sentences, kind = [], None
    sections.reverse()
    for start, end in bounds:
        while sections and sections[-1].start <= start:
            section = sections.pop()
            heading = Sentence(lexicon, section.name, 0)
            if not (heading.match("subheading", 0) and text.startswith(("\n", "\r", " \n"), section.body)):
                kind = next((name for name in _SECTIONS if heading.search(name)), None)
        for first, last in pieces(text, start, end):
            sentence = Sentence(lexicon, text[first:last], first, kind)
            if kind in ("family_section", "past_section") and back_to_present(sentence, kind):
                sentence.section = kind = None
            sentences.append(sentence)
    return sentences


def back_to_present(sentence: Sentence, section: str | None) -> bool:
    """Running text often takes up the present illness under no heading of its own."""
    if not sentence.search("back_to_present"):
        return False
    if section == "family_section":
        return not sentence.search("family_before")
    return not sentence.search("dated")


def pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence, cut where it is too long."""
    while end - start > _LONGEST_SENTENCE:
        limit = start + _LONGEST_SENTENCE
        cut = next((at + 1 for mark in ".;,\n " if (at := text.rfind(mark, limit - 500, limit)) > 0), limit)
        yield start, cut
        start = cut
    yield start, end
