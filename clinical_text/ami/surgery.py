"""Whether the infarct began during or after surgery. Bypass surgery for an infarct does not make it perioperative."""

from collections.abc import Sequence

from clinical_text.ami import structure
from clinical_text.ami.claims import Claim
from clinical_text.ami.evidence import BIOMARKER, ECG_CRITERION, PERIOPERATIVE, YES, Evidence, cite, quote
from clinical_text.ami.naming import AFFIRMED, SUGGESTED, UNDATED
from clinical_text.ami.note import Note
from clinical_text.ami.passage import Match, Mention


def find_perioperative(note: Note, claims: Sequence[Claim], signs: Sequence[Evidence]) -> list[Evidence]:
    """The words that call the infarct perioperative, or else tell of surgery before its first sign or naming."""
    named = [claim.mention for claim in claims if claim.role in (*AFFIRMED, SUGGESTED, UNDATED)]
    for mention in named:
        sentence = note.sentences[mention.sentence]
        called = sentence.search("perioperative_before", mention.first - 8, mention.first)
        called = called or sentence.search("type_5", mention.first, mention.last)
        if called := called or sentence.match("perioperative_after", mention.last):
            return [quote(PERIOPERATIVE, YES, sentence, called), cite(PERIOPERATIVE, YES, mention)]

    # Lists of diagnoses and tables of results stand outside the order in which the story is told.
    starts = {sign.start for sign in signs if sign.verdict == YES and sign.criterion in (BIOMARKER, ECG_CRITERION)}
    starts.update(mention.start for mention in named)
    told = (mention for mention in note.mentions if note.sentences[mention.sentence].section is None)
    onset = next((mention for mention in told if mention.start in starts), None)
    if not onset:
        return []
    for index in note.sentences_with("about_surgery"):
        if index > onset.sentence:
            break
        sentence = note.sentences[index]
        for found in filter(None, [sentence.match("operation_named", 0), *sentence.all("surgery_done")]):
            if _comes_first(note, index, found, onset):
                return [quote(PERIOPERATIVE, YES, sentence, found), cite(PERIOPERATIVE, YES, onset)]
    return []


def _comes_first(note: Note, index: int, found: Match, onset: Mention) -> bool:
    """Whether these words tell of surgery in this stay, before the onset."""
    sentence = note.sentences[index]
    if sentence.section not in (None, structure.ADMISSION):
        return False
    if sentence.search("other_surgery", found.start() - 6, found.end() + 10):
        return False
    if index == onset.sentence and found.start() > onset.first:
        return found.start() - onset.last <= 12 and bool(sentence.match("after_surgery", found.start()))
    if sentence.match("went_well", found.start()) and not _lists_operation(note):
        return False
    # Surgery that is told before the patient's arrival is history.
    arrives = sentence.search("arrival", found.end()) or any(
        later.search("arrival") for later in note.sentences[index + 1 : onset.sentence + 1]
    )
    return not arrives or bool(sentence.match("postoperative_day", found.start()))


def _lists_operation(note: Note) -> bool:
    return any(note.sentences[index].section == structure.PROCEDURES for index, _ in note.find("operation"))
