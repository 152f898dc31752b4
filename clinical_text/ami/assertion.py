"""Whether a mention is present, absent, past, possible or someone else's, from the cues whose scope it lies in."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from clinical_text.ami import structure
from clinical_text.ami.lexicon import CATH, DIAGNOSIS, LAB, SYMPTOM
from clinical_text.ami.passage import ABSENT, FAMILY, PAST, POSSIBLE, PRESENT, Match, Mention, Sentence

_LONGEST_ITEM = 6  # words. A scope follows a list for as long as it has no longer item.
_LONGEST_LIST = 30  # lines
_DATE_REACH = 15  # tokens, for a date that does not open its sentence
_BULLET = re.compile(r"[-*•#]|\d\d?[.)]")
_LIST_LEADS = {"absent_before": ABSENT, "conditional_before": POSSIBLE, "family_before": FAMILY, "past_before": PAST}
_SECTIONS = {
    structure.FAMILY_HISTORY: FAMILY,
    structure.PAST_HISTORY: PAST,
    structure.PROBLEM_LIST: PAST,
    structure.EXCLUDED: ABSENT,
}
_ADVICE = (structure.ADVICE, structure.MEDICATIONS)

Verdict = tuple[str, str | None]
"""An assertion, and the class of the cue behind it."""


def assert_mentions(sentences: Sequence[Sentence], mentions: Sequence[Mention]) -> None:
    """A lab result is left Present if it belongs to this episode: `biomarkers` judges it."""
    dated_sentence = None
    for index, group in groupby(mentions, lambda mention: mention.sentence):
        scope = Scope(sentences[index], list(group))
        inherited = _list_lead(sentences, index)
        if not inherited and dated_sentence == index - 1 and not scope.cues("this_episode"):
            if scope.cues("that_time"):
                inherited = PAST, "dated"
            elif not scope.cues("turn"):
                inherited = PAST, "story"
        for previous, mention in zip([None, *scope.mentions], scope.mentions, strict=False):
            if previous and scope.abbreviates(mention, previous):
                mention.assertion, mention.cue = previous.assertion, previous.cue
                continue
            mention.assertion, mention.cue = scope.verdict(mention)
            if mention.cue is None and inherited and (inherited[1] != "story" or mention.type == CATH):
                mention.assertion, mention.cue = inherited
        if scope.mentions[-1].cue == "dated":
            dated_sentence = index


def _list_lead(sentences: Sequence[Sentence], index: int) -> Verdict | None:
    """What `She denies:` or `Call your doctor if:` says of the items listed under it."""
    for back in range(index, max(index - _LONGEST_LIST, 0), -1):
        item, lead = sentences[back], sentences[back - 1]
        if not (_BULLET.match(item.text) or (len(item.codes) <= _LONGEST_ITEM and not item.text.endswith(":"))):
            return None
        if lead.text.endswith(":"):
            scope = Scope(lead, [])
            cues = [(cue.end(), name) for name in _LIST_LEADS for cue in scope.cues(name)]
            if not cues or scope.between("turn", max(cues)[0], len(lead.codes)):
                return None
            return _LIST_LEADS[max(cues)[1]], max(cues)[1]
        if lead.text.endswith(".") and not _BULLET.match(item.text):
            return None
    return None


class Scope:
    """The cues of one sentence."""

    def __init__(self, sentence: Sentence, mentions: list[Mention]) -> None:
        self.sentence, self.mentions, self.words = sentence, mentions, sentence.tokens.words
        self.types = {at: mention.type for mention in mentions for at in range(mention.first, mention.last)}
        self.muted = {*self.types, *(at for match in sentence.all("not_a_cue") for at in range(*match.span()))}
        self._cues: dict[str, list[Match]] = {}

    def verdict(self, mention: Mention) -> Verdict:
        symptom, section = mention.type == SYMPTOM, self.sentence.section
        if self.before(
            "family_before", mention, "family_end", longest=14 if mention.type == DIAGNOSIS else 6
        ) or self.next_to("family_after", mention):
            return FAMILY, "family_before"
        if self.before("conditional_before", mention, "condition_end", longest=10):
            return POSSIBLE, "conditional_before"
        doubt = self.before("possible_before", mention, "clause_end", longest=8 if mention.type == DIAGNOSIS else 2)
        if not symptom and (self.after("possible_after", mention) or self.next_to("possible_next", mention)):
            return POSSIBLE, "possible_after"
        denial = self.denial(mention)
        if mention.type != LAB and denial and not (doubt and doubt.end() >= denial.end()):
            return ABSENT, "absent_before"
        if mention.type != LAB and (self.after("absent_after", mention) or self.next_to("absent_next", mention)):
            return ABSENT, "absent_after"
        if mention.type == CATH and self.sentence.match("no_lesion", mention.first):
            return ABSENT, "no_lesion"
        if section in _SECTIONS and not self.between("now", 0, mention.first):
            return _SECTIONS[section], section
        if cue := self.past_cue(mention):
            return PAST, cue
        # A list of warnings or of a differential, as against a discussion of the case under such a heading.
        if (
            section == structure.GENERAL
            and (symptom or mention.type == CATH)
            and not self.sentence.search("past_tense")
        ):
            return POSSIBLE, "conditional_before"
        if section in _ADVICE and symptom and not self.between("turn", 0, mention.first):
            return POSSIBLE, "conditional_before"
        if doubt and not (symptom and section == structure.ADMISSION):
            return POSSIBLE, "possible_before"
        if mention.type == DIAGNOSIS and self.before("general_before", mention, "condition_end", longest=8):
            return POSSIBLE, "conditional_before"
        inferred = mention.type == DIAGNOSIS or (mention.type == CATH and self.is_ecg_report())
        if inferred and self.before("suggested_before", mention, "clause_end"):
            return POSSIBLE, "suggested_before"
        return PRESENT, None

    def is_ecg_report(self) -> bool:
        return bool(self.sentence.search("about_ecg")) and not self.sentence.search("about_cath")

    def denial(self, mention: Mention) -> Match | None:
        cue = self.before("absent_before", mention, "clause_end")
        if not cue or self.between("denial_end", cue.end() + 1, mention.first):
            return None
        # In a report of tests, a comma as a rule starts the next finding: "no LVH, ST elevation in V2".
        gap = [word.lower() for word in self.words[cue.end() + 1 : mention.first]]
        if mention.type != SYMPTOM and (",", "and") in pairwise(gap):
            return None
        if "," in gap and not self.sentence.match("list_denial", cue.start()):
            listed = self.sentence.search("or", cue.end())
            if not listed and (mention.type != SYMPTOM or self.sentence.match("predicate", mention.last)):
                return None
        return cue

    def past_cue(self, mention: Mention) -> str | None:
        symptom = mention.type == SYMPTOM
        if self.dated(mention):
            return "dated"
        if mention.type != DIAGNOSIS and self.before("in_earlier_episode", mention, "now"):
            return "past_before"
        if self.before("past_before", mention, "history_end", longest=12):
            return "past_before"
        lasting = not symptom or self.sentence.search("chronic_symptom", mention.first, mention.last)
        if lasting and self.before("history_before", mention, "history_end", longest=12):
            return "history_before"
        if mention.type != LAB and self.before("old_before", mention, "and", longest=1):
            return "old_before"
        if mention.type in (DIAGNOSIS, CATH) and self.next_to("old_after", mention):
            return "old_after"
        return None

    def dated(self, mention: Mention) -> bool:
        for date in self.cues("dated"):
            years_ago = date.start() >= mention.last and self.sentence.search("years", *date.span())
            arrived = not years_ago and self.between("turn", 0, mention.first)
            if self.cues("present_illness") and (mention.type == SYMPTOM or arrived):
                return False
            if mention.type == SYMPTOM and not self.sentence.search("years", *date.span()):
                continue
            if date.end() <= mention.first:
                ends = "turn" if self.between("history_before", 0, date.start()) else "now"
                gap = self.words[date.end() : mention.first]
                governs = date.start() <= 6 or ("," not in gap and len(gap) <= _DATE_REACH)
                if governs and not self.between(ends, date.end(), mention.first):
                    return True
            elif not any(
                self.between(name, mention.last, date.start()) for name in ("turn", "history_before", "compared")
            ):
                return True
        return False

    def cues(self, name: str) -> list[Match]:
        if (cues := self._cues.get(name)) is None:
            if cues := self.sentence.all(name):
                cues = [match for match in cues if match.start() not in self.muted]
            self._cues[name] = cues
        return cues

    def between(self, name: str, first: int, end: int) -> bool:
        cues = self.cues(name)
        return bool(cues) and any(first <= cue.start() < end for cue in cues)

    def before(self, name: str, mention: Mention, ends: str, longest: int = _LONGEST_ITEM) -> Match | None:
        """The nearest such cue, if its scope reaches the mention."""
        if not (cues := self.cues(name)):
            return None
        cue = next((cue for cue in reversed(cues) if cue.end() <= mention.first), None)
        if not cue:
            return None
        first = cue.end()
        if self.between("turn", first, mention.first) or any(
            first <= end.start() < mention.first and not self._opens_list(end.start(), first) for end in self.cues(ends)
        ):
            return None
        run = depth = 0
        for at in range(first, mention.first):
            word = self.words[at]
            depth += (word in "([") - (word in ")]")
            run = 0 if at in self.types or word.lower() in (",", "and", "or", "/") else run + (word[0].isalnum())
            if run > longest or (depth < 0 and at > first):  # the cue was in brackets, which have closed
                return None
        return cue

    def _opens_list(self, at: int, first: int) -> bool:
        return self.words[at] == ":" and (at == first or self.words[at - 1].lower() in ("following", "symptoms", "for"))

    def after(self, name: str, mention: Mention) -> bool:
        """Whether the mention is the subject of such a cue, alone or in a list."""
        cues = self.cues(name)
        cue = next((cue for cue in cues if cue.start() >= mention.last), None) if cues else None
        if not cue or any(self.between(ends, mention.last, cue.start()) for ends in ("turn", "clause_end")):
            return False
        gap = range(self._end_of(mention), cue.start())
        if any(self.types.get(at, mention.type) != mention.type for at in gap):
            return False
        words = [self.words[at].lower() for at in gap if at not in self.types]
        joins = [word for word in words if word in (",", "and", "or")]
        others = len(words) - len(joins)
        if joins and (
            joins[-1] == "," or (others and joins[-1] == "and" and self.words[cue.start()].lower() in ("was", "is"))
        ):
            return False
        return others <= (0 if mention.type == SYMPTOM else 5)

    def next_to(self, name: str, mention: Mention) -> bool:
        return bool(self.sentence.match(name, self._end_of(mention)))

    def abbreviates(self, mention: Mention, previous: Mention) -> bool:
        bracketed = self.words[previous.last : mention.first] + self.words[mention.last : mention.last + 1]
        return mention.type == previous.type != LAB and bracketed in (["(", ")"], ["[", "]"])

    def _end_of(self, mention: Mention) -> int:
        """Past an abbreviation in brackets."""
        bracket = self.sentence.match("abbreviation", mention.last) if mention.last + 1 in self.types else None
        return bracket.end() if bracket else mention.last
