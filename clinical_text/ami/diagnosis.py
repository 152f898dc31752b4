"""Whether the writer ends up diagnosing an acute MI. Notes also name one in passing, or suspect and drop it."""

from collections.abc import Iterator, Sequence

from clinical_text.ami.evidence import AMI, BIOMARKER, ECG_CRITERION, NO, UNKNOWN, YES, Evidence, ReadNote, cite
from clinical_text.ami.lexicon import CATH, DIAGNOSIS
from clinical_text.ami.passage import ABSENT, PAST, POSSIBLE, PRESENT, Mention, Sentence

_DOUBTS = ("absent_before", "possible_before", "history_before")
_HISTORY_ENDS = ("turn", "history_end")


class Conclusion(ReadNote):
    def __init__(self, sentences: Sequence[Sentence], mentions: Sequence[Mention], signs: Sequence[Evidence]) -> None:
        super().__init__(sentences, mentions)
        self.met = {sign.criterion for sign in signs if sign.verdict == YES}
        self.markers_normal = BIOMARKER not in self.met and any(sign.criterion == BIOMARKER for sign in signs)
        self.lesions = [
            mention
            for mention in self.of(CATH, PRESENT)
            if self.holds(mention, "acute_lesion") and not self.holds(mention, "chronic_lesion")
        ]

    def weigh(self) -> list[Evidence]:
        """Also corrects, with hindsight, the assertion of each diagnosis."""
        self._date_passing_mentions()
        made = self.of(DIAGNOSIS, PRESENT)
        suspected = [mention for mention in self.of(DIAGNOSIS, POSSIBLE) if mention.cue != "conditional_before"]
        if not made and self.lesions and (unnamed := self._st_elevation_syndromes()):
            return unnamed
        if not made and not suspected:
            return [cite(AMI, NO if self._is_ruled_out(each) else UNKNOWN, each) for each in self.of(DIAGNOSIS, ABSENT)]
        if not any(map(self._is_final, made)) and (against := self._against(made, (made or suspected)[-1])):
            for mention in made:
                mention.assertion, mention.cue = POSSIBLE, "overturned"
            return against
        # What a test suggested stands once a culprit is found, or the markers rise, and nothing else explains it.
        suggested = [mention for mention in suspected if mention.cue == "suggested_before"]
        if made or (suggested and (self.lesions or BIOMARKER in self.met)):
            for mention in suggested:
                mention.assertion = PRESENT
            return [cite(AMI, YES, mention) for mention in self.of(DIAGNOSIS, PRESENT)]
        culprit = next((lesion for lesion in self.lesions if lesion.sentence >= suspected[0].sentence), None)
        if culprit and (BIOMARKER in self.met or self._said_from(culprit.sentence, "reperfusion")):
            return [cite(AMI, YES, mention) for mention in (culprit, *suspected)]
        return [cite(AMI, UNKNOWN, mention) for mention in suspected]

    def _date_passing_mentions(self) -> None:
        """With nothing to support it, a bare "MI" is one of the patient's problems, and "the MI" is the old one."""
        if BIOMARKER in self.met:
            return
        unsupported, latest = not self.lesions and (self.markers_normal or ECG_CRITERION not in self.met), None
        for mention in self.of(DIAGNOSIS, PRESENT, PAST):
            if mention.assertion == PRESENT and not self._is_final(mention):
                bare = not self._is_concluded(mention) and not self.holds(mention, "acute_mi")
                recalled = latest == PAST and self.holds(mention, "back_reference", before=2)
                if recalled or (unsupported and (bare or self._is_other_episode(mention))):
                    mention.assertion, mention.cue = PAST, "unsupported"
            latest = mention.assertion

    def _is_other_episode(self, mention: Mention) -> bool:
        sentence = self.sentences[mention.sentence]
        if sentence.search("recent"):
            return False
        told = sentence.all("told_as_past", 0, mention.first)
        earlier = told and not any(sentence.search(end, told[-1].end(), mention.first) for end in _HISTORY_ENDS)
        return bool(earlier or sentence.search("late_death"))

    def _said_from(self, first: int, name: str) -> bool:
        return any(sentence.search(name) for sentence in self.sentences[first:])

    def _st_elevation_syndromes(self) -> list[Evidence]:
        """Without raised markers, only in the note's second half: the first is where histories are told."""
        first = 0 if BIOMARKER in self.met else len(self.sentences) // 2
        return [
            self.quote(AMI, YES, index, found)
            for index, sentence in enumerate(self.sentences[first:], first)
            for found in sentence.all("st_elevation_acs")
            if sentence.section in (None, "final_section") and not any(map(sentence.search, ("dated", *_DOUBTS)))
        ]

    def _is_final(self, mention: Mention) -> bool:
        return bool(mention.code) or self.sentences[mention.sentence].section == "final_section"

    def _is_concluded(self, mention: Mention) -> bool:
        return self._is_final(mention) or self.holds(mention, "suffered", before=8, after=4)

    def _is_settled(self, mention: Mention) -> bool:
        return self._is_concluded(mention) and not self.holds(mention, "provisional", before=8, after=3)

    def _is_ruled_out(self, mention: Mention) -> bool:
        """Ruling out a STEMI leaves an NSTEMI standing."""
        return self.holds(mention, "ruled_out", before=6, after=8) and not self.holds(mention, "st_elevation_mi")

    def _against(self, made: Sequence[Mention], last: Mention) -> list[Evidence]:
        """What overturns a diagnosis after its last mention. Less will do for one that was never concluded."""
        tentative = not self.lesions and not any(
            self._is_settled(mention)
            or self.holds(mention, "mi_with_open_arteries")
            or self.holds(mention, "passing_cause", before=10, after=6)
            for mention in made
        )
        against = [
            cite(AMI, NO, mention)
            for mention in self.of(DIAGNOSIS, ABSENT)
            if mention.start > last.start
            and (
                self._is_ruled_out(mention)
                or (tentative and (self.markers_normal or not self.holds(mention, "st_elevation_mi")))
            )
        ]
        if not self.lesions or not made:
            against += self._mimics(last.sentence, tentative)
        if tentative:
            for index in range(last.sentence, len(self.sentences)):
                against += [self.quote(AMI, NO, index, found) for found in self.sentences[index].all("open_arteries")]
        return against

    def _mimics(self, last: int, tentative: bool) -> Iterator[Evidence]:
        for index in range(last + 1, len(self.sentences)):
            sentence = self.sentences[index]
            diagnosed = sentence.section == "final_section" or sentence.search("diagnosed")
            names = ["mimic", "mimic_shorthand"] if diagnosed else ["mimic"] if tentative else []
            if diagnosed and tentative and not sentence.search("coronary_cause"):
                names.append("rival")
            for found in (found for name in names for found in sentence.all(name)):
                doubted = any(
                    sentence.search(name, found.start() - 6, found.start()) for name in (*_DOUBTS, "after_infarct")
                )
                if not doubted and not sentence.search("ruled_out"):
                    yield self.quote(AMI, NO, index, found)
