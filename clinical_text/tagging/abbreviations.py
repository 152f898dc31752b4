"""An abbreviation that a text defines, as in `myotonic dystrophy (DM)`, is tagged as its long form was."""

from collections.abc import Sequence

from clinical_text.bio import Mention

_REACH = 600  # tokens, from the definition or the last use


def follow_abbreviations(words: Sequence[str], mentions: list[Mention]) -> list[Mention]:
    """Only a whole token outside any longer span is changed."""
    owners: list[Mention | None] = [None] * len(words)
    for mention in mentions:
        owners[mention.first : mention.end] = [mention] * (mention.end - mention.first)
    meanings: dict[str, tuple[str | None, int]] = {}  # the type, and where the abbreviation last came
    for at, word in enumerate(words):
        if (first := _long_form(words, at)) is not None:
            meanings.pop(word, None)
            last = owners[at - 2]
            # In `deficiency of phenylalanine hydroxylase (PAH)`, it stands for only a part of the span.
            if last and last.end == at - 1 and (last.first >= first or words[last.first][0].upper() == word[0].upper()):
                meanings[word] = last.type, at
            elif not any(owners[first : at - 1]):
                meanings[word] = None, at
        if word in meanings and at - meanings[word][1] <= _REACH:
            kind, owner = meanings[word][0], owners[at]
            meanings[word] = kind, at
            if owner is None or owner.end - owner.first == 1:
                owners[at] = Mention(at, at + 1, kind) if kind else None
    return list(dict.fromkeys(filter(None, owners)))


def _long_form(words: Sequence[str], at: int) -> int | None:
    """Where the words start that a word in brackets abbreviates: they hold its letters (Schwartz and Hearst, 2003)."""
    if not 1 < at < len(words) - 1 or words[at - 1] != "(" or words[at + 1] not in (")", ";", ","):
        return None
    short = words[at]
    if not (2 <= len(short) <= 10 and any(map(str.isupper, short))):
        return None
    letters, text = set(filter(str.isalpha, short.lower())), ""
    for first in range(at - 2, max(at - 2 - min(len(short) + 5, 2 * len(short) + 1), -1), -1):
        text = words[first].lower() + text
        if letters <= set(text) and text[0] in letters:
            return first
    return None
