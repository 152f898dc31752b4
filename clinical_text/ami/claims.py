"""What each naming of an infarct claims: that it is this episode's diagnosis, a suspicion, history, or nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from clinical_text.ami import structure
from clinical_text.ami.dates import is_dated_earlier
from clinical_text.ami.forms import ANSWERED, TICKED
from clinical_text.ami.lexicon import DIAGNOSIS
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, FAMILY, PAST, POSSIBLE, PRESENT, Mention, Sentence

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
STEMI, NSTEMI, TYPE_2, UNSPECIFIED = "STEMI", "NSTEMI", "type 2", "unspecified"

_CLAUSE = 18  # tokens that are searched before a mention
_REMEMBERED = 10  # claims that "the MI" may refer back over
_ASSERTIONS = {DENIED: ABSENT, EARLIER: PAST, SUSPECTED: POSSIBLE, GENERAL: POSSIBLE}


class Claim(NamedTuple):
    role: str
    subtype: str
    mention: Mention
    is_of_type_1: bool


def read_claims(note: Note) -> list[Claim]:
    """A claim for each mention that names an infarct, in the note's order. It corrects the mention's assertion."""
    claims: list[Claim] = []
    for mention in _infarcts(note):
        naming = _Naming(note, mention)
        role = claims[-1].role if claims and naming.restates(claims[-1].mention) else naming.role()
        subtype = naming.subtype()
        refers_back = role in (CONCLUDED, NAMED, UNDATED) and naming.before("back_reference")
        if refers_back and (latest := _latest_episode(claims)) in (EARLIER, UNDATED):
            role = latest if subtype == UNSPECIFIED else UNDATED
        if role in _ASSERTIONS and mention.assertion not in (ABSENT, FAMILY, PAST):
            mention.assertion, mention.cue = _ASSERTIONS[role], role
        claims.append(Claim(role, subtype, mention, note.holds(mention, "type_1")))
    return claims


def _latest_episode(claims: list[Claim]) -> str:
    """The role of the infarct that "the MI" would refer to."""
    return next((claim.role for claim in claims[:-_REMEMBERED:-1] if claim.role not in (GENERAL, DENIED)), GENERAL)


def revise_assertions(claims: list[Claim], diagnosed: bool) -> None:
    """With hindsight, what was suggested is the diagnosis, or what was named is not."""
    affirmed = any(claim.role in AFFIRMED for claim in claims)
    for role, _, mention, _ in claims:
        if diagnosed and (role in (*AFFIRMED, SUGGESTED) or (affirmed and mention.cue == SUSPECTED)):
            mention.assertion = PRESENT
        elif not diagnosed and mention.assertion == PRESENT:
            is_old = role == UNDATED or all(claim.role in (NAMED, EARLIER, UNDATED, GENERAL) for claim in claims)
            mention.assertion = PAST if is_old else POSSIBLE


def _infarcts(note: Note) -> Iterator[Mention]:
    """A lexicon or tagger may mark other diagnoses too, and a bare "infarct" may be another organ's."""
    diagnoses = [mention for mention in note.mentions if mention.type == DIAGNOSIS]
    of_other_organ = bool(diagnoses) and any(note.find("other_infarct"))
    for mention in diagnoses:
        is_bare = note.holds(mention, "doubtful_Diagnosis") and not note.holds(mention, "other_organ")
        if mention.code or mention.is_paraphrase or note.holds(mention, "mi_name") or (is_bare and not of_other_organ):
            yield mention


class _Naming:
    """One mention of an infarct, and the words around it."""

    def __init__(self, note: Note, mention: Mention) -> None:
        self.note, self.mention = note, mention
        self.sentence: Sentence = note.sentences[mention.sentence]
        self.section = self.sentence.section
        turns = self.sentence.all("new_clause", mention.first - _CLAUSE, mention.first)
        self.clause_start = turns[-1].start() if turns else mention.first - _CLAUSE

    def before(self, name: str) -> bool:
        """Whether the class matches earlier in the clause. In it, `$` is the start of the mention."""
        return bool(self.sentence.search(name, self.clause_start, self.mention.first))

    def after(self, name: str) -> bool:
        """Whether the class matches directly after the mention, or after a bracket that follows it."""
        bracket = self.sentence.match("aside", self.mention.last)
        return any(self.sentence.match(name, at) for at in {self.mention.last, bracket.end() if bracket else 0} if at)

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
            return CONCLUDED if self._is_acute() else UNDATED
        if self.before("concluded_before") or self.after("concluded_after") or self._heads_problem():
            return CONCLUDED
        return SUGGESTED if cue == "suggested_before" else NAMED

    def _is_denied(self) -> bool:
        if self.after("retracted_after") or self.section == structure.EXCLUDED:
            return True
        if self.before("presupposed_before") or self.before("concluded_next"):
            return False
        return self.mention.assertion == ABSENT or self.before("disbelief")

    def _is_general(self) -> bool:
        if self.after("general_after") or self.before("general_next") or self.before("risk_before"):
            return True
        if self.sentence.search("lab_generality") or self.note.holds(self.mention, "plural_infarcts"):
            return True
        if self.before("place_next") and self.note.text[self.mention.start : self.mention.end] == "MI":  # Michigan
            return True
        to_patient = self.section == structure.ADVICE or self.sentence.search("you")
        if to_patient or self.section in (structure.MEDICATIONS, structure.COMMENT):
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
        return self.note.holds(self.mention, "acute_mi", before=2, after=2) or self.subtype() != UNSPECIFIED

    def _heads_problem(self) -> bool:
        """As in "# NSTEMI: heparin was started", or "Anterior STEMI." by itself."""
        if self.section is not None or self.mention.first > 3:
            return False
        stands_alone = len(self.sentence.codes) - (self.mention.last - self.mention.first) <= 2
        return stands_alone or bool(self.sentence.match("problem_heading", 0))

    def subtype(self) -> str:
        code, holds = self.mention.code or "", self.note.holds
        type_2 = self.before("type_2_before") or self.after("type_2_after") or holds(self.mention, "type_2")
        if type_2 or code.upper().replace(".", "") == "I21A1":
            return TYPE_2
        if holds(self.mention, "non_st_elevation", before=1) or self.after("non_st_elevation_after"):
            return NSTEMI
        if holds(self.mention, "st_elevation_mi") or self.after("st_elevation_after"):
            return STEMI
        return _subtype_of_code(code.replace(".", ""))


def _subtype_of_code(code: str) -> str:
    if code.startswith(("4107", "I214", "I222")):
        return NSTEMI
    if code.startswith(("I210", "I211", "I212", "I213", "I220", "I221", "I228")):
        return STEMI
    return UNSPECIFIED
