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

_rules = cache(Rules)


def has_ami_types(documents: Iterable[Document]) -> bool:
    return any(span.type in TYPES for document in documents for span in document.spans)


def rule_tags(passage: Passage) -> list[str]:
    return to_tags(passage.tokens, _rules().read(passage.text).spans)
