"""What the rules of `hetev extract` find, as features of a tagger.

A tagger sees only their BIO tags, and none of their classes or patterns, so a run outlives changes to the rules.
"""

from collections.abc import Iterable
from functools import cache

from clinical_text.ami.lexicon import TYPES
from clinical_text.ami.rules import Rules
from clinical_text.bio import to_tags
from clinical_text.documents import Document
from clinical_text.tagging.passages import Passage

# Beside a word's features, of 1. It lightens the penalty on trusting the rules, so a few documents do not undo them.
_STRENGTH = 10.0
_rules = cache(Rules)


def has_ami_types(documents: Iterable[Document]) -> bool:
    return any(span.type in TYPES for document in documents for span in document.spans)


def rule_tags(passage: Passage) -> list[str]:
    return to_tags(passage.tokens, _rules().read(passage.text).spans)


def hint_features(tags: list[str]) -> list[dict[str, float]]:
    """For each token of a sentence, its tag and those beside it."""
    return [
        dict.fromkeys([f"0:rule={own}", f"-1:rule={before}", f"1:rule={after}"], _STRENGTH)
        for before, own, after in zip(["", *tags[:-1]], tags, [*tags[1:], ""], strict=True)
    ]
