"""A document as a tagger sees it: tokens in sentences of bounded length."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from clinical_text.bio import to_tags
from clinical_text.documents import Document
from clinical_text.sentences import sentence_starts
from clinical_text.tokens import Tokens, tokenize

LONGEST_SENTENCE = 250  # tokens


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]


class Passage(NamedTuple):
    text: str
    tokens: Tokens
    firsts: list[int]  # each sentence's first token

    @classmethod
    def of(cls, document: Document | str) -> "Passage":
        text, given = (document, False) if isinstance(document, str) else (document.text, document.pretokenized)
        tokens = tokenize(text, given)
        if given:
            firsts = [at for at, start in enumerate(tokens.starts) if not at or text[start - 1] == "\n"]
        else:
            firsts = sentence_starts(text, tokens)
        bounds = pairwise([*firsts, len(tokens.words)])
        return cls(text, tokens, [first for bound in bounds for first in range(*bound, LONGEST_SENTENCE)])

    def sentences(self) -> list[list[str]]:
        return [self.tokens.words[first:end] for first, end in pairwise([*self.firsts, len(self.tokens.words)])]

    def labelled(self, tags: list[str]) -> list[Sentence]:
        """Sentences that a span crosses are joined."""
        firsts = [first for first in self.firsts if not tags[first].startswith("I-")]
        return [
            Sentence(self.tokens.words[first:end], tags[first:end]) for first, end in pairwise([*firsts, len(tags)])
        ]


def labelled_sentences(documents: Iterable[Document]) -> list[Sentence]:
    sentences = []
    for document in documents:
        passage = Passage.of(document)
        sentences += passage.labelled(to_tags(passage.tokens, document.spans))
    return sentences
