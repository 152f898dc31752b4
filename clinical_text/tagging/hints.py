"""What the rules of `hetev extract` find, as features of a tagger.

A run keeps its own copy of the rules' words, so that it tags the same when the installed ones change. The code that
applies those words is `clinical_text.ami.rules.locate_mentions`, and tests hold it to the spans of each release.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec

from clinical_text.ami.lexicon import TYPES, Lexicon, built_in_words
from clinical_text.ami.rules import locate_mentions
from clinical_text.bio import to_tags
from clinical_text.documents import Document, Span
from clinical_text.tagging.passages import Passage

_WORDS = "rule_words.json"


def has_ami_types(documents: Iterable[Document]) -> bool:
    return any(span.type in TYPES for document in documents for span in document.spans)


def store_rules(folder: Path) -> None:
    (folder / _WORDS).write_bytes(msgspec.json.encode(built_in_words()))


def stored_rules(folder: Path) -> Lexicon:
    """Runs of format 1 hold no copy. They all learned with the same words, which the package keeps for them."""
    if (folder / _WORDS).exists():
        return _compiled((folder / _WORDS).read_bytes())
    return Lexicon(words=tomllib.loads(files(__package__).joinpath("format_1_words.toml").read_text("utf-8")))


@cache
def _compiled(words: bytes) -> Lexicon:
    return Lexicon(words=msgspec.json.decode(words, type=dict[str, str]))


def rule_spans(rules: Lexicon, text: str) -> list[Span]:
    _, mentions = locate_mentions(rules, text)
    return [Span(mention.start, mention.end, mention.type) for mention in mentions]


def rule_tags(rules: Lexicon | None, passage: Passage) -> list[str]:
    """A BIO tag for each token, or none for a tagger that does not see the rules."""
    return to_tags(passage.tokens, rule_spans(rules, passage.text)) if rules else []
