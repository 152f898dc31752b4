"""Tokens, with offsets into the original text."""

import re
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

MASK = r"\[\*\*[^\[\]]{0,200}\*\*\]|_{3,}"
"""What de-identification leaves in MIMIC-III and in MIMIC-IV."""

TOKEN = re.compile(
    r"([^\W\d_][^\W_]*(?:[\u0300-\u036f]+[^\W_]*)*"  # a word may hold digits and combining accents: V1, HbA1c
    r"|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"  # a number ends before its unit: 5.2ng
    rf"|{MASK}|[^\s\u200b\ufeff])"
)
_BETWEEN_SPACES = re.compile(r"([^ \n]+)")
_MASK = re.compile(MASK)
_DIGIT = re.compile(r"\d")


class Tokens(NamedTuple):
    words: list[str]
    starts: list[int]
    ends: list[int]


def tokenize(text: str, pretokenized: bool = False) -> Tokens:
    """Words, numbers, masks, and each other visible character alone.

    >>> tokenize("CK-MB 5.2ng [**2101-1-2**]").words
    ['CK', '-', 'MB', '5.2', 'ng', '[**2101-1-2**]']
    """
    pieces = (_BETWEEN_SPACES if pretokenized else TOKEN).split(text)  # gaps and tokens by turns
    offsets = list(accumulate(map(len, pieces)))
    return Tokens(pieces[1::2], offsets[0:-1:2], offsets[1::2])


@lru_cache(maxsize=1 << 17)
def normalise(word: str) -> str:
    """The form under which vectors and clusters know a token: lower case, digits as 0, and all masks alike."""
    return "___" if _MASK.fullmatch(word) else _DIGIT.sub("0", word.lower())
