"""What one note says of each of the Worcester criteria."""

from collections.abc import Iterator, Sequence

from clinical_text.ami.biomarkers import SPECIFIC
from clinical_text.ami.evidence import (
    BIOMARKER,
    ECG_CRITERION,
    NO,
    PAIN,
    PERIOPERATIVE,
    PROLONGED,
    YES,
    Evidence,
    ReadNote,
    cite,
)
from clinical_text.ami.lexicon import DIAGNOSIS, ECG, LAB, SYMPTOM
from clinical_text.ami.passage import ABSENT, POSSIBLE, PRESENT, Match, Mention, Sentence, number

PROLONGED_MINUTES = 20

_SPELLED = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "fifteen": 15}
_SPELLED |= {"twenty": 20, "thirty": 30, "forty": 40}


class Criteria(ReadNote):
    def pain(self) -> Iterator[Evidence]:
        pains = [
            mention
            for mention in self.of(SYMPTOM, PRESENT, ABSENT)
            if any(
                found.start() < mention.last and mention.first < found.end()
                for found in self.sentences[mention.sentence].all("chest_pain")
            )
        ]
        felt = [
            mention
            for mention in pains
            if mention.assertion == PRESENT and not self.holds(mention, "not_ischaemic", before=3, after=4)
        ]
        course = list(self._course(felt))
        lasting = any(found.verdict == YES for found in course)
        on_effort_only = not lasting and all(
            self.holds(mention, "exertional", before=4, after=5)
            and not self.sentences[mention.sentence].search("at_rest")
            for mention in felt
        )
        brief = bool(course) or any(self.holds(mention, "stable", before=2) for mention in felt)
        yield from (cite(PAIN, NO if on_effort_only and brief else YES, mention) for mention in felt)
        yield from (cite(PAIN, NO, mention) for mention in pains if mention.assertion == ABSENT)
        yield from course

    def _course(self, pains: Sequence[Mention]) -> Iterator[Evidence]:
        """How long the pain lasted and what relieved it, from its sentence and the two that may go on about it."""
        named = {mention.sentence: mention for mention in reversed(pains)}
        others = {mention.sentence for mention in self.of(SYMPTOM, PRESENT, ABSENT)} - named.keys()
        for index in sorted({at + ahead for at in named for ahead in range(3)} - others):
            if index >= len(self.sentences):
                break
            sentence = self.sentences[index]
            subject = sentence.search("about_pain")
            if index not in named and not subject:
                continue
            first = named[index].first if index in named else subject.start() if subject else 0
            unrelieved = sentence.all("unrelieved", first - 3) + sentence.all("prolonged", first - 4, first + 8)
            yield from (self.quote(PROLONGED, YES, index, found) for found in unrelieved)
            for found in sentence.all("duration", first - 9):
                if (lasting := _is_prolonged(sentence, found)) is not None:
                    yield self.quote(PROLONGED, YES if lasting else NO, index, found)
            if not unrelieved:
                yield from (self.quote(PROLONGED, NO, index, found) for found in sentence.all("brief", first - 3))

    def biomarker(self) -> Iterator[Evidence]:
        for mention in self.of(LAB, PRESENT, ABSENT):
            if mention.cue == "result" and (mention.analyte is None or mention.analyte in SPECIFIC):
                yield cite(BIOMARKER, YES if mention.assertion == PRESENT else NO, mention)

    def ecg(self) -> Iterator[Evidence]:
        reported = {mention.sentence for mention in self.mentions if mention.type == ECG}
        for mention in self.of(ECG, PRESENT, ABSENT):
            sentence = self.sentences[mention.sentence]
            old = sentence.search("old_ecg_before", mention.first - 2, mention.first) or sentence.search(
                "old_ecg_after", mention.last
            )
            new = self.holds(mention, "new", before=3)
            qualifies = (
                mention.assertion == PRESENT and self.holds(mention, "ecg_criterion", after=4) and (new or not old)
            )
            yield cite(ECG_CRITERION, YES if qualifies else NO, mention)
        for index, sentence in enumerate(self.sentences):
            if index not in reported and sentence.section not in ("past_section", "family_section"):
                yield from (self.quote(ECG_CRITERION, NO, index, found) for found in sentence.all("normal_ecg"))

    def st_elevation_in_name(self) -> Iterator[Evidence]:
        """A STEMI that is diagnosed, or read from an ECG, states ST elevation."""
        for mention in self.of(DIAGNOSIS, PRESENT, POSSIBLE):
            from_ecg = mention.cue != "conditional_before" and self.sentences[mention.sentence].search("ecg_name")
            if (mention.assertion == PRESENT or from_ecg) and self.holds(mention, "shows_st_elevation"):
                yield cite(ECG_CRITERION, YES, mention)

    def perioperative(self, found: Sequence[Evidence]) -> Iterator[Evidence]:
        """The infarct is perioperative if its first sign or first naming is: bypass surgery after one is not."""
        cited = {evidence.start for evidence in found if evidence.verdict == YES}
        signs = [mention for mention in self.mentions if mention.start in cited and mention.assertion == PRESENT]
        diagnoses = [mention for mention in signs if mention.type == DIAGNOSIS]
        for mention in signs[:1] + diagnoses[:1]:
            sentence = self.sentences[mention.sentence]
            cue = sentence.search("perioperative", mention.first - 16, mention.first)
            if cue := cue or sentence.search("after_surgery", mention.last, mention.last + 12):
                yield self.quote(PERIOPERATIVE, YES, mention.sentence, cue)
                yield cite(PERIOPERATIVE, YES, mention)
                return


def _is_prolonged(sentence: Sentence, duration: Match) -> bool | None:
    """None where the time is that over which pain came and went."""
    word = sentence.tokens.words[sentence.all("count", *duration.span())[-1].start()].lower()
    amount = number(word) if word[0].isdecimal() else _SPELLED.get(word, 5)
    lasting = amount * (60 if sentence.search("hours", *duration.span()) else 1) >= PROLONGED_MINUTES
    return None if lasting and sentence.search("intermittent") and not sentence.search("lasting") else lasting
