"""Between spans and one tag for each token: B-TYPE begins a span, I-TYPE continues it, and O is outside."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clinical_text.documents import Span
from clinical_text.tokens import Tokens

OUTSIDE = "O"
OVERLAPPED = "spans overlap a longer one, so they are scored but not learned from"
WIDENED = "spans start or end inside a token, and are learned as whole tokens"


class Mention(NamedTuple):
    """A span, counted in tokens."""

    first: int
    end: int
    type: str


def cover(tokens: Tokens, span: Span) -> Mention:
    return Mention(bisect_right(tokens.ends, span.start), bisect_left(tokens.starts, span.end), span.type)


def to_tags(tokens: Tokens, spans: Iterable[Span], counts: Counter[str] | None = None) -> list[str]:
    """Of spans that share a token the longest stays, then the earliest, then the first type in the alphabet."""
    counts = Counter() if counts is None else counts
    tags = [OUTSIDE] * len(tokens.words)
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start, span.type)):
        first, end, kind = cover(tokens, span)
        if set(tags[first:end]) != {OUTSIDE}:
            counts[OVERLAPPED] += 1
            continue
        if (tokens.starts[first], tokens.ends[end - 1]) != span[:2]:
            counts[WIDENED] += 1
        tags[first:end] = [f"B-{kind}"] + [f"I-{kind}"] * (end - first - 1)
    return tags


def find_mentions(tags: Sequence[str]) -> list[Mention]:
    """As conlleval and seqeval read them: an I that continues nothing begins a span. BIOES is read too."""
    mentions: list[Mention] = []
    for at, tag in enumerate(tags):
        if tag == OUTSIDE:
            continue
        if tag[0] in "IEL" and at and tags[at - 1][0] in "BI" and tags[at - 1][2:] == tag[2:]:
            mentions[-1] = Mention(mentions[-1].first, at + 1, tag[2:])
        else:
            mentions.append(Mention(at, at + 1, tag[2:]))
    return mentions


def to_spans(tokens: Tokens, mentions: Iterable[Mention]) -> list[Span]:
    return [Span(tokens.starts[first], tokens.ends[end - 1], kind) for first, end, kind in mentions]


def may_follow(previous: str, tag: str) -> bool:
    return not tag.startswith("I-") or previous[2:] == tag[2:]
