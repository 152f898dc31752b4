"""What one note says for and against each criterion, with the words that say it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinical_text.ami.biomarkers import SPECIFIC
from clinical_text.ami.lexicon import CATH, DIAGNOSIS, ECG, LAB, SYMPTOM
from clinical_text.ami.passage import ABSENT, PAST, POSSIBLE, PRESENT, Match, Mention, Sentence, number

YES, NO, UNKNOWN = "yes", "no", "unknown"
PAIN, BIOMARKER, ECG_CRITERION, PROLONGED, PERIOPERATIVE, AMI = CRITERIA = (
    "pain",
    "biomarker",
    "ecg",
    "pain_prolonged",
    "perioperative",
    "ami",
)
PROLONGED_MINUTES = 20

_SPELLED = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "fifteen": 15}
_SPELLED |= {"twenty": 20, "thirty": 30, "forty": 40}


class Evidence(NamedTuple):
    criterion: str
    verdict: str
    start: int
    end: int


class NoteEvidence:
    def __init__(self, sentences: Sequence[Sentence], mentions: Sequence[Mention]) -> None:
        self.sentences, self.mentions = sentences, mentions

    def gather(self) -> list[Evidence]:
        """Diagnoses that the note goes on to overturn become Possible."""
        found = [*self._pain(), *self._biomarker(), *self._ecg()]
        found += self._diagnosis(found)
        found += self._st_elevation_in_name()
        return [*found, *self._perioperative(found)]

    def _of(self, kind: str, *assertions: str) -> list[Mention]:
        return [mention for mention in self.mentions if mention.type == kind and mention.assertion in assertions]

    def _holds(self, mention: Mention, name: str, before: int = 0, after: int = 0) -> bool:
        return bool(self.sentences[mention.sentence].search(name, mention.first - before, mention.last + after))

    def _pain(self) -> Iterator[Evidence]:
        pains = [
            mention
            for mention in self._of(SYMPTOM, PRESENT, ABSENT)
            if any(
                found.start() < mention.last and mention.first < found.end()
                for found in self.sentences[mention.sentence].all("chest_pain")
            )
        ]
        felt = [
            mention
            for mention in pains
            if mention.assertion == PRESENT and not self._holds(mention, "not_ischaemic", before=3, after=4)
        ]
        course = list(self._course(felt))
        lasting = any(found.verdict == YES for found in course)
        on_effort_only = not lasting and all(
            self._holds(mention, "exertional", before=4, after=5)
            and not self.sentences[mention.sentence].search("at_rest")
            for mention in felt
        )
        brief = bool(course) or any(self._holds(mention, "stable", before=2) for mention in felt)
        yield from (_cite(PAIN, NO if on_effort_only and brief else YES, mention) for mention in felt)
        yield from (_cite(PAIN, NO, mention) for mention in pains if mention.assertion == ABSENT)
        yield from course

    def _course(self, pains: Sequence[Mention]) -> Iterator[Evidence]:
        """How long the pain lasted and what relieved it, from its sentence and the two that may go on about it."""
        named = {mention.sentence: mention for mention in reversed(pains)}
        others = {mention.sentence for mention in self._of(SYMPTOM, PRESENT, ABSENT)} - named.keys()
        for index in sorted({at + ahead for at in named for ahead in range(3)} - others):
            if index >= len(self.sentences):
                break
            sentence = self.sentences[index]
            subject = sentence.search("about_pain")
            if index not in named and not subject:
                continue
            first = named[index].first if index in named else subject.start() if subject else 0
            unrelieved = sentence.all("unrelieved", first - 3) + sentence.all("prolonged", first - 4, first + 8)
            yield from (self._quote(PROLONGED, YES, index, found) for found in unrelieved)
            for found in sentence.all("duration", first - 9):
                if (lasting := _is_prolonged(sentence, found)) is not None:
                    yield self._quote(PROLONGED, YES if lasting else NO, index, found)
            if not unrelieved:
                yield from (self._quote(PROLONGED, NO, index, found) for found in sentence.all("brief", first - 3))

    def _biomarker(self) -> Iterator[Evidence]:
        for mention in self._of(LAB, PRESENT, ABSENT):
            if mention.cue == "result" and (mention.analyte is None or mention.analyte in SPECIFIC):
                yield _cite(BIOMARKER, YES if mention.assertion == PRESENT else NO, mention)

    def _ecg(self) -> Iterator[Evidence]:
        reported = {mention.sentence for mention in self.mentions if mention.type == ECG}
        for mention in self._of(ECG, PRESENT, ABSENT):
            sentence = self.sentences[mention.sentence]
            old = sentence.search("old_ecg_before", mention.first - 2, mention.first) or sentence.search(
                "old_ecg_after", mention.last
            )
            new = self._holds(mention, "new", before=3)
            qualifies = (
                mention.assertion == PRESENT and self._holds(mention, "ecg_criterion", after=4) and (new or not old)
            )
            yield _cite(ECG_CRITERION, YES if qualifies else NO, mention)
        for index, sentence in enumerate(self.sentences):
            if index not in reported and sentence.section not in ("past_section", "family_section"):
                yield from (self._quote(ECG_CRITERION, NO, index, found) for found in sentence.all("normal_ecg"))

    def _st_elevation_in_name(self) -> Iterator[Evidence]:
        """A STEMI that is diagnosed, or read from an ECG, states ST elevation."""
        for mention in self._of(DIAGNOSIS, PRESENT, POSSIBLE):
            from_ecg = mention.cue != "conditional_before" and self.sentences[mention.sentence].search("ecg_name")
            if (mention.assertion == PRESENT or from_ecg) and self._holds(mention, "shows_st_elevation"):
                yield _cite(ECG_CRITERION, YES, mention)

    def _diagnosis(self, signs: Sequence[Evidence]) -> list[Evidence]:
        lesions = [mention for mention in self._of(CATH, PRESENT) if self._holds(mention, "acute_lesion")]
        met = {sign.criterion for sign in signs if sign.verdict == YES}
        if not lesions and not met & {BIOMARKER, ECG_CRITERION}:
            for mention in self._of(DIAGNOSIS, PRESENT):
                if not self._is_concluded(mention) and not self._holds(mention, "acute_mi"):
                    mention.assertion, mention.cue = PAST, "unsupported"  # a bare "MI" among a patient's problems
        made = self._of(DIAGNOSIS, PRESENT)
        suspected = [mention for mention in self._of(DIAGNOSIS, POSSIBLE) if mention.cue != "conditional_before"]
        if not made and lesions and (syndromes := self._st_elevation_syndromes()):
            return syndromes
        if not made and not suspected:
            return [
                _cite(AMI, NO if self._is_ruled_out(each) else UNKNOWN, each) for each in self._of(DIAGNOSIS, ABSENT)
            ]
        if not any(map(self._is_final, made)) and (against := self._against((made or suspected)[-1], bool(lesions))):
            for mention in made:
                mention.assertion, mention.cue = POSSIBLE, "overturned"
            return against
        # What a test suggested stands once a culprit is found, or the markers rise, and nothing else explains it.
        suggested = [mention for mention in suspected if mention.cue == "suggested_before"]
        treated = lesions and any(later.search("reperfusion") for later in self.sentences[lesions[0].sentence :])
        if made or (suggested and (lesions or BIOMARKER in met)):
            for mention in suggested:
                mention.assertion = PRESENT
            return [_cite(AMI, YES, mention) for mention in self._of(DIAGNOSIS, PRESENT)]
        if lesions and (treated or BIOMARKER in met):
            return [_cite(AMI, YES, mention) for mention in (*suspected, lesions[0])]
        return [_cite(AMI, UNKNOWN, mention) for mention in suspected]

    def _st_elevation_syndromes(self) -> list[Evidence]:
        return [
            self._quote(AMI, YES, index, found)
            for index, sentence in enumerate(self.sentences)
            for found in sentence.all("st_elevation_acs")
            if sentence.section in (None, "final_section")
            and not any(
                sentence.search(name) for name in ("dated", "history_before", "possible_before", "absent_before")
            )
        ]

    def _is_final(self, mention: Mention) -> bool:
        return bool(mention.code) or self.sentences[mention.sentence].section == "final_section"

    def _is_concluded(self, mention: Mention) -> bool:
        return self._is_final(mention) or self._holds(mention, "suffered", before=8, after=4)

    def _is_ruled_out(self, mention: Mention) -> bool:
        """Ruling out a STEMI leaves an NSTEMI standing."""
        return self._holds(mention, "ruled_out", before=6, after=8) and not self._holds(mention, "st_elevation_mi")

    def _against(self, last: Mention, has_lesion: bool) -> list[Evidence]:
        """What overturns a diagnosis after its last mention."""
        denied = [mention for mention in self._of(DIAGNOSIS, ABSENT) if mention.start > last.start]
        against = [_cite(AMI, NO, mention) for mention in denied if self._is_ruled_out(mention)]
        if not has_lesion or last.assertion == POSSIBLE:
            against += self._mimics(last.sentence)
        if not has_lesion and last.assertion == POSSIBLE:
            for index in range(last.sentence, len(self.sentences)):
                against += [self._quote(AMI, NO, index, found) for found in self.sentences[index].all("open_arteries")]
        return against

    def _mimics(self, last: int) -> Iterator[Evidence]:
        for index in range(last + 1, len(self.sentences)):
            sentence = self.sentences[index]
            for found in sentence.all("mimic"):
                concluded = sentence.section == "final_section" or sentence.search("diagnosed")
                doubts = ("absent_before", "possible_before", "history_before", "after_infarct")
                if concluded and not (
                    any(sentence.search(name, found.start() - 6, found.start()) for name in doubts)
                    or sentence.search("ruled_out")
                ):
                    yield self._quote(AMI, NO, index, found)

    def _perioperative(self, found: Sequence[Evidence]) -> Iterator[Evidence]:
        """The infarct is perioperative if its first sign or first naming is: bypass surgery after one is not."""
        cited = {evidence.start for evidence in found if evidence.verdict == YES}
        signs = [mention for mention in self.mentions if mention.start in cited and mention.assertion == PRESENT]
        diagnoses = [mention for mention in signs if mention.type == DIAGNOSIS]
        for mention in signs[:1] + diagnoses[:1]:
            sentence = self.sentences[mention.sentence]
            cue = sentence.search("perioperative", mention.first - 16, mention.first)
            if cue := cue or sentence.search("after_surgery", mention.last, mention.last + 12):
                yield self._quote(PERIOPERATIVE, YES, mention.sentence, cue)
                yield _cite(PERIOPERATIVE, YES, mention)
                return

    def _quote(self, criterion: str, verdict: str, index: int, found: Match) -> Evidence:
        return Evidence(criterion, verdict, *self.sentences[index].offsets(*found.span()))


def _cite(criterion: str, verdict: str, mention: Mention) -> Evidence:
    return Evidence(criterion, verdict, mention.start, mention.end)


def _is_prolonged(sentence: Sentence, duration: Match) -> bool | None:
    """None where the time is that over which pain came and went."""
    word = sentence.tokens.words[sentence.all("count", *duration.span())[-1].start()].lower()
    amount = number(word) if word[0].isdecimal() else _SPELLED.get(word, 5)
    lasting = amount * (60 if sentence.search("hours", *duration.span()) else 1) >= PROLONGED_MINUTES
    return None if lasting and sentence.search("intermittent") and not sentence.search("lasting") else lasting
