"""What a word's spelling says about it: the features of ABNER, which the paper used."""

import re
from itertools import groupby

from clinical_text.tokens import normalise

CLUSTER_PREFIXES = (4, 6, 10, 20)
_SPELLINGS = {
    "roman": re.compile(r"[IVX]+"),
    "greek": re.compile(r"alpha|beta|gamma|delta|epsilon|kappa|lambda|sigma|omega|[α-ω]", re.I),
    "digit": re.compile(r".*\d.*"),
    "capitals": re.compile(r"[A-Z]{2,}\w*"),
    "punctuation": re.compile(r"\W"),
}


def shape(word: str) -> str:
    """`HbA1c` is `AaA0a`."""
    if normalise(word) == "___":
        return "_"
    return "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word[:12])


def lexical_features(word: str) -> list[str]:
    plain, outline = normalise(word), shape(word)
    return [
        f"word={plain}",
        f"brief={''.join(kind for kind, _ in groupby(outline))}",
        f"shape={outline}",
        *(f"prefix{size}={plain[:size]}" for size in (3, 4) if len(plain) >= size),
        *(f"suffix{size}={plain[-size:]}" for size in (3, 4) if len(plain) >= size),
        *(name for name, pattern in _SPELLINGS.items() if pattern.fullmatch(word)),
    ]


def cluster_features(bits: str) -> list[str]:
    return [f"brown{size}={bits[:size]}" for size in CLUSTER_PREFIXES]


def parts_of_speech(words: list[str]) -> list[str]:
    """Penn tags, from the Brill lexicon and suffix rules that come inside TextBlob."""
    from textblob.en import parser

    return [tag for _, tag in parser.find_tags(words)]
