"""The words on either side of a mention."""

from clinical_text.ami.passage import Mention, Sentence

_LONGEST_CLAUSE = 18  # tokens before the mention


class Clause:
    def __init__(self, sentence: Sentence, mention: Mention) -> None:
        self.sentence, self.mention = sentence, mention
        turns = sentence.all("new_clause", mention.first - _LONGEST_CLAUSE, mention.first)
        self.start = turns[-1].start() if turns else mention.first - _LONGEST_CLAUSE
        bracket = sentence.match("aside", mention.last)
        self.ends = [mention.last, bracket.end()] if bracket else [mention.last]

    def before(self, name: str) -> bool:
        """Whether the class matches earlier in the clause. In it, `$` is the start of the mention."""
        return bool(self.sentence.search(name, self.start, self.mention.first))

    def within(self, name: str, before: int = 0) -> bool:
        return bool(self.sentence.search(name, self.mention.first - before, self.mention.last))

    def after(self, name: str) -> bool:
        """Whether the class matches directly after the mention, or after a bracket that follows it."""
        return any(self.sentence.match(name, end) for end in self.ends)
