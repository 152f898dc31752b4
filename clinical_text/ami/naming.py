"""The role of one naming of an infarct: this episode's diagnosis, a suspicion, history, or nothing."""

from clinical_text.ami import structure
from clinical_text.ami.clause import Clause
from clinical_text.ami.dates import is_dated_earlier
from clinical_text.ami.forms import ANSWERED, TICKED
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, FAMILY, PAST, POSSIBLE, Mention, Sentence
from clinical_text.ami.subtypes import TYPE_2, UNSPECIFIED, read_subtype

LISTED = "listed"  # among the final diagnoses, or coded
CONCLUDED = "concluded"  # in words that make a diagnosis
NAMED = "named"  # as a fact, in passing
SUGGESTED = "suggested"  # by a test, or treated as one
SUSPECTED = "suspected"  # or a working diagnosis
UNDATED = "undated"  # as over, but perhaps within this episode: "s/p STEMI"
EARLIER = "earlier"
DENIED = "denied"
GENERAL = "general"  # someone else's, a risk, or a part of another name

AFFIRMED = (LISTED, CONCLUDED, NAMED)


class Naming:
    """One mention of an infarct, and the words around it."""

    def __init__(self, note: Note, mention: Mention) -> None:
        self.note, self.mention = note, mention
        self.sentence: Sentence = note.sentences[mention.sentence]
        self.section = self.sentence.section
        self.clause = Clause(self.sentence, mention)
        self.before, self.after = self.clause.before, self.clause.after
        self.subtype = read_subtype(self.clause)

    def restates(self, previous: Mention) -> bool:
        """As in "NSTEMI (non-ST elevation MI)", or a code after its title."""
        if previous.sentence != self.mention.sentence:
            return False
        between = self.sentence.tokens.words[previous.last : self.mention.first]
        return between in ([], ["("], ["["])

    def role(self) -> str:
        assertion, cue = self.mention.assertion, self.mention.cue
        if assertion == FAMILY or cue == ANSWERED or self.section == structure.GENERAL or self.before("someone_else"):
            return GENERAL
        if self._is_denied():
            of_another = self.before("another_infarct") or self.note.holds(self.mention, "reinfarction")
            in_history = self.section in (structure.PAST_HISTORY, structure.FAMILY_HISTORY)
            return GENERAL if of_another or in_history else DENIED
        if self.before("definite") and self.before("compared_before"):
            return EARLIER
        if self._is_general():
            return GENERAL
        if role := self._role_in_time():
            return role
        return self._role_in_this_episode()

    def _role_in_this_episode(self) -> str:
        assertion, cue = self.mention.assertion, self.mention.cue
        if self.sentence.search("differential", 0, self.mention.first) and not self.before("concluded_next"):
            return SUSPECTED
        if not self.mention.code and (self.before("provisional_before") or self.after("provisional_after")):
            return SUSPECTED
        if cue == TICKED:
            return LISTED
        is_listed = self.section == structure.FINAL and not self.before("story_word")
        if assertion == POSSIBLE and cue != "suggested_before" and not self.before("concluded_next"):
            # A probable diagnosis at discharge is the writer's last word.
            return NAMED if is_listed and self.before("probable") else SUSPECTED
        if self.section == structure.ADMISSION and not self.before("story_word"):
            return LISTED if any(self.note.find("same_diagnosis")) else SUGGESTED
        if is_listed or self.mention.code:
            return LISTED if self._stands_out() else UNDATED
        if self.section == structure.SECONDARY and not self.before("story_word"):
            return NAMED if self._is_acute() else UNDATED
        if self.before("attributed_before"):
            return SUGGESTED
        if self.before("concluded_before") or self.after("concluded_after") or self._heads_problem():
            return CONCLUDED
        # No test suggests a type 2 infarct: that is a judgement.
        return SUGGESTED if cue == "suggested_before" and self.subtype != TYPE_2 else NAMED

    def _is_denied(self) -> bool:
        if self.after("retracted_after") or self.section == structure.EXCLUDED:
            return True
        following = self.note.sentences[self.mention.sentence + 1 : self.mention.sentence + 2]
        if following and following[0].match("retraction", 0) and self.section != structure.FINAL:
            return True
        if self.before("presupposed_before") or self.before("concluded_next"):
            return False
        return self.mention.assertion == ABSENT or self.before("disbelief")

    def _is_general(self) -> bool:
        if self.after("general_after") or self.before("general_next") or self.before("risk_before"):
            return True
        is_stated = self.section in (structure.FINAL, structure.SECONDARY) or self.before("concluded_before")
        if self.after("among_outcomes_after") and not is_stated:
            return True
        if self.sentence.search("lab_generality") or self.note.holds(self.mention, "plural_infarcts"):
            return True
        if self.before("place_next") and self.note.text[self.mention.start : self.mention.end] == "MI":  # Michigan
            return True
        to_patient = self.section == structure.ADVICE or self.sentence.search("you")
        in_prescription = self.before("dose_before") and not self.sentence.search("story_word")
        if to_patient or in_prescription or self.section in (structure.MEDICATIONS, structure.COMMENT):
            is_told = (self.before("told_to_patient") or self.before("shown_next")) and not self.before("hypothetical")
            return not (is_told or self.before("concluded_before") or self.before("definite"))
        return self.mention.cue == "conditional_before" and not self.before("concluded_next")

    def _role_in_time(self) -> str | None:
        """None for an infarct of this episode."""
        cue = self.mention.cue if self.mention.assertion == PAST else None
        if cue == "code":
            return EARLIER
        if self.after("this_stay_after") or self.before("this_stay_before"):
            return None
        dated_earlier = is_dated_earlier(self.note, self.mention)
        if dated_earlier is not None:
            return EARLIER if dated_earlier else None
        if self.before("earlier_before") or self.after("earlier_after") or self.section == structure.PAST_HISTORY:
            return EARLIER
        if self.before("coronary_history") or self._introduces_patient():
            return UNDATED if self._is_acute() else EARLIER
        if self.section == structure.PROBLEM_LIST or self.before("undated_before") or self.after("undated_after"):
            return EARLIER if cue == "dated" else UNDATED
        if not cue or self.before("concluded_next"):
            return None
        # In "CAD s/p CABG, NSTEMI" among the final diagnoses, the cue may end at the comma.
        return UNDATED if self.section == structure.FINAL and self.before("after_comma") else EARLIER

    def _introduces_patient(self) -> bool:
        """As in "70 year old with gout, MI and asthma, admitted for a fall"."""
        arrives_later = self.sentence.search("arrives", self.mention.last)
        return bool(arrives_later) and self.before("patient_with") and not self.before("arrives")

    def _stands_out(self) -> bool:
        """A bare "MI" far down a list of diagnoses may be one of the patient's standing problems."""
        above = self.note.sentences[max(self.mention.sentence - 2, 0) : self.mention.sentence]
        near_top = len(above) < 2 or any(sentence.section != structure.FINAL for sentence in above)
        return bool(self.mention.code) or near_top or self._is_acute()

    def _is_acute(self) -> bool:
        return self.note.holds(self.mention, "acute_mi", before=2, after=2) or self.subtype != UNSPECIFIED

    def _heads_problem(self) -> bool:
        """As in "# NSTEMI: heparin was started", or "Anterior STEMI." by itself."""
        if self.section is not None or self.mention.first > 3:
            return False
        stands_alone = len(self.sentence.codes) - (self.mention.last - self.mention.first) <= 2
        return stands_alone or bool(self.sentence.match("problem_heading", 0))
