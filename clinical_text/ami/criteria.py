"""What one note says of the biomarker and ECG criteria."""

from collections.abc import Iterator, Sequence

from clinical_text.ami import structure
from clinical_text.ami.biomarkers import SPECIFIC
from clinical_text.ami.claims import Claim
from clinical_text.ami.evidence import BIOMARKER, ECG_CRITERION, NO, YES, Evidence, cite, quote
from clinical_text.ami.lexicon import ECG, LAB
from clinical_text.ami.naming import AFFIRMED, SUGGESTED, SUSPECTED, UNDATED
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, PAST, PRESENT, Mention, Sentence

_NO_REPORTS = (structure.PAST_HISTORY, structure.FAMILY_HISTORY, structure.PROBLEM_LIST)


def biomarker_evidence(note: Note) -> Iterator[Evidence]:
    for mention in note.of(LAB, PRESENT, ABSENT):
        is_judged = mention.cue == "result" or mention.assertion == ABSENT
        if is_judged and (mention.analyte is None or mention.analyte in SPECIFIC):
            yield cite(BIOMARKER, YES if mention.assertion == PRESENT else NO, mention)


def ecg_evidence(note: Note) -> Iterator[Evidence]:
    """An ECG that is reported with no new ischaemic finding counts against the criterion."""
    findings = [each for each in note.of(ECG, PRESENT, ABSENT, PAST) if _may_report(note.sentences[each.sentence])]
    for mention in findings:
        if mention.cue != "dated" or note.sentences[mention.sentence].search("ecg_name"):
            yield cite(ECG_CRITERION, YES if _is_new_ischaemia(note, mention) else NO, mention)
    with_findings = {mention.sentence for mention in findings}
    for index, found in note.find("reported_ecg"):
        sentence = note.sentences[index]
        if index not in with_findings and _may_report(sentence):
            yield quote(ECG_CRITERION, NO, sentence, found)


def _may_report(sentence: Sentence) -> bool:
    if sentence.section == structure.GENERAL:
        return bool(sentence.search("past_tense"))
    return sentence.section not in _NO_REPORTS


def _is_new_ischaemia(note: Note, mention: Mention) -> bool:
    sentence = note.sentences[mention.sentence]
    if mention.assertion == ABSENT or not (mention.is_paraphrase or note.holds(mention, "ecg_criterion", after=4)):
        return False
    if sentence.match("new_ecg_after", mention.last):
        return True
    if mention.assertion == PAST:
        return False
    old = sentence.search("old_ecg_before", mention.first - 3, mention.first) or sentence.search(
        "old_ecg_after", mention.last
    )
    return not old or note.holds(mention, "new", before=3)


def st_elevation_in_name(note: Note, claims: Sequence[Claim], diagnosed: bool) -> Iterator[Evidence]:
    """A STEMI that is diagnosed, or read from an ECG, states ST elevation."""
    for role, _, mention, _ in claims:
        from_ecg = role in (*AFFIRMED, SUGGESTED, SUSPECTED) and note.sentences[mention.sentence].search("ecg_name")
        stands = diagnosed and role in (*AFFIRMED, SUGGESTED, UNDATED)
        if (stands or from_ecg) and note.holds(mention, "shows_st_elevation"):
            yield cite(ECG_CRITERION, YES, mention)
