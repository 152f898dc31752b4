"""Lists and counts in sentences."""

from collections.abc import Iterable


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    """As in "1 patient" and "1,200 patients"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def sentence(words: str) -> str:
    """With a capital and a full stop."""
    return words[:1].upper() + words[1:].rstrip(".") + "."
