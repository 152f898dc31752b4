"""Evidence: the words of a note that speak for or against a criterion."""

from collections.abc import Iterable
from typing import Any, NamedTuple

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


def quote(criterion: str, verdict: str, sentence: Sentence, found: Match) -> Evidence:
    return Evidence(criterion, verdict, *sentence.offsets(*found.span()))


def verdicts_of(evidence: Iterable[tuple[Any, ...]]) -> dict[str, str]:
    """Each criterion's verdict, from tuples that start with a criterion and a verdict. A yes outweighs any no."""
    verdicts = dict.fromkeys(CRITERIA, UNKNOWN)
    for criterion, verdict, *_ in evidence:
        if verdicts[criterion] != YES:
            verdicts[criterion] = verdict
    return verdicts
