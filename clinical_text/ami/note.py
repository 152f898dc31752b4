"""A note that has been read into sentences and mentions, and ways to search it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from clinical_text.ami.lexicon import Lexicon
from clinical_text.ami.passage import Match, Mention, Sentence


class Note:
    def __init__(self, lexicon: Lexicon, text: str, sentences: Sequence[Sentence], mentions: list[Mention]) -> None:
        self.lexicon, self.text, self.sentences, self.mentions = lexicon, text, sentences, mentions
        codes = [sentence.codes for sentence in sentences]
        self._codes = "".join(codes)
        self._ends = list(accumulate(map(len, codes)))

    def of(self, kind: str, *assertions: str) -> list[Mention]:
        """The mentions of a type that have one of the assertions."""
        return [mention for mention in self.mentions if mention.type == kind and mention.assertion in assertions]

    def holds(self, mention: Mention, name: str, before: int = 0, after: int = 0) -> bool:
        """Whether a class of words matches in the mention, or within so many tokens of it."""
        return bool(self.sentences[mention.sentence].search(name, mention.first - before, mention.last + after))

    def find(self, name: str) -> Iterator[tuple[int, Match]]:
        """Each match of a class of words, with the index of its sentence."""
        for index in self.sentences_with(name):
            for found in self.lexicon[name].regex.finditer(self.sentences[index].codes):
                yield index, found

    def sentences_with(self, name: str) -> Iterator[int]:
        """The index of each sentence that holds a word that the class needs. One scan skips all the others."""
        may_match, at = self.lexicon[name].may_match, 0
        while needed_word := may_match(self._codes, at):
            index = bisect_right(self._ends, needed_word.start())
            yield index
            at = self._ends[index]

    def mention(self, kind: str, index: int, found: Match) -> Mention:
        """A match in the sentence of that index, as a mention."""
        return Mention(kind, index, *found.span(), *self.sentences[index].offsets(*found.span()))
