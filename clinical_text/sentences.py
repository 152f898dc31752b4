"""Sentences. A line break alone ends none, since notes are often hard-wrapped."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from clinical_text.sections import Section, find_sections
from clinical_text.tokens import Tokens

_STOP = re.compile(r"""[.!?]["')\]”]?(?:,\s*+(?=[A-Z\d])|\s++(?=["'(“]?[^\W\d_a-z]|\d|\[\*\*|___|[a-z][A-Z]))""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:drs?|mrs?|ms|prof|vs|figs?|approx|e\.g|i\.e|cf|[bt]\.i\.d|p\.o|i\.v|y\.o|q)|(?<!\w)St)$", re.I
)
_LIST_NUMBER = re.compile(r"(?:^|[\n,:]|\. )[ \t]{0,8}\d\d?$")
_NEW_LINE = re.compile(
    r"\n(?:(?:[ \t\r]*+\n)++"  # blank lines
    r"|(?=[ \t]{0,12}(?:[-*•#]+[ \t]|\d\d?[.)][ \t]"  # the items of a list
    r"|[A-Z][\w /-]{0,30}:"  # a label
    r"|(?:\[\*\*[\d-]{3,10}\*\*\]|___) \d\d:\d\d)))"  # a row of MIMIC's lab tables
)
_CAPITALISED_LINE = re.compile(r"\n(?=[A-Z][a-z])")
_SHORT_LINE = 40  # characters: wrapping did not end it


def find_sentences(text: str, sections: Sequence[Section] | None = None) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the white space around it. A heading starts a sentence."""
    sentences = []
    for start, end in pairwise([0, *_breaks(text, sections), len(text)]):
        piece = text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            sentences.append((start, start + len(stripped)))
    return sentences


def sentence_starts(text: str, tokens: Tokens, sections: Sequence[Section] | None = None) -> list[int]:
    """The index of each sentence's first token."""
    firsts = {0, *(bisect_left(tokens.starts, offset) for offset in _breaks(text, sections))}
    return sorted(firsts - {len(tokens.starts)})


def _breaks(text: str, sections: Sequence[Section] | None) -> list[int]:
    breaks = {section.start for section in (find_sections(text) if sections is None else sections)}
    breaks.update(match.end() for match in _NEW_LINE.finditer(text))
    for match in _STOP.finditer(text):
        at = match.start()
        before = text[max(at - 12, 0) : at]
        if before.endswith("ST") or not (_LIST_NUMBER if before[-1:].isdigit() else _ABBREVIATION).search(before):
            breaks.add(match.end())
    for match in _CAPITALISED_LINE.finditer(text):
        at = match.start()
        short = at < _SHORT_LINE or text.rfind("\n", at - _SHORT_LINE, at) >= 0
        if short and not text[max(at - 4, 0) : at].rstrip().endswith((",", ":")):
            breaks.add(match.end())
    return sorted(breaks)
