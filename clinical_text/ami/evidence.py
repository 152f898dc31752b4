"""Evidence: the words of a note that speak for or against a criterion."""

from collections.abc import Sequence
from typing import NamedTuple

from clinical_text.ami.passage import Match, Mention, Sentence

YES, NO, UNKNOWN = "yes", "no", "unknown"
PAIN, BIOMARKER, ECG_CRITERION, PROLONGED, PERIOPERATIVE, AMI = CRITERIA = (
    "pain",
    "biomarker",
    "ecg",
    "pain_prolonged",
    "perioperative",
    "ami",
)


class Evidence(NamedTuple):
    criterion: str
    verdict: str
    start: int
    end: int


def cite(criterion: str, verdict: str, mention: Mention) -> Evidence:
    return Evidence(criterion, verdict, mention.start, mention.end)


class ReadNote:
    def __init__(self, sentences: Sequence[Sentence], mentions: Sequence[Mention]) -> None:
        self.sentences, self.mentions = sentences, mentions

    def of(self, kind: str, *assertions: str) -> list[Mention]:
        return [mention for mention in self.mentions if mention.type == kind and mention.assertion in assertions]

    def holds(self, mention: Mention, name: str, before: int = 0, after: int = 0) -> bool:
        return bool(self.sentences[mention.sentence].search(name, mention.first - before, mention.last + after))

    def quote(self, criterion: str, verdict: str, index: int, found: Match) -> Evidence:
        return Evidence(criterion, verdict, *self.sentences[index].offsets(*found.span()))
