"""The clues to whether a note diagnoses an acute MI: one ground, which is its strongest claim, and what bears on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinical_text.ami import structure
from clinical_text.ami.claims import Claim
from clinical_text.ami.lexicon import CATH, LAB
from clinical_text.ami.naming import (
    AFFIRMED,
    CONCLUDED,
    DENIED,
    EARLIER,
    GENERAL,
    LISTED,
    NAMED,
    SUGGESTED,
    SUSPECTED,
    UNDATED,
)
from clinical_text.ami.note import Note
from clinical_text.ami.passage import PRESENT, Match, Mention, Sentence
from clinical_text.ami.subtypes import NSTEMI, TYPE_2, UNSPECIFIED

UNNAMED = "unnamed"
_FULL_SUMMARY = 1000  # characters. In a shorter note, what is left out means little.
_OF_THIS_EPISODE = (*AFFIRMED, SUGGESTED, SUSPECTED, UNDATED)
_HISTORY = (structure.PAST_HISTORY, structure.FAMILY_HISTORY, structure.PROBLEM_LIST)
_NOT_FINDINGS = (*_HISTORY, structure.GENERAL, structure.ADMISSION, structure.EXCLUDED, structure.COMMENT)
_DIAGNOSES = (structure.FINAL, structure.SECONDARY)


class Clue(NamedTuple):
    name: str  # a row of weights.toml
    start: int = 0  # of the words that give it, if any do
    end: int = 0


def find_clues(note: Note, claims: Sequence[Claim]) -> list[Clue]:
    """The ground first, then at most one clue of each name."""
    ground, claim = _ground(note, claims)
    clues = [Clue(ground, claim.mention.start, claim.mention.end) if claim else Clue(ground)]
    if not claims and not any(mention.type in (LAB, CATH) for mention in note.mentions):
        return clues
    clues += _among_claims(note, claims, ground)
    clues += _treatment(note, claims)
    if len(note.text) > _FULL_SUMMARY:
        clues.append(Clue("no_markers"))  # unless the case turns out to have some
    if ground != LISTED:
        current = [claim.mention for claim in claims if claim.role in _OF_THIS_EPISODE and _in_story(note, claim)]
        clues += _other_explanations(note, claims, last_named=current[-1].sentence if current else 0)
    named = {clue.name: clue for clue in clues}
    if "mimic_listed" in named:
        # A mimic explains the findings, so they no longer speak for an infarct.
        named = {
            name: clue for name, clue in named.items() if name not in ("acute_lesion", "reperfusion", "named_again")
        }
    return list(named.values())


def _in_story(note: Note, claim: Claim) -> bool:
    return note.sentences[claim.mention.sentence].section not in (structure.ADVICE, structure.MEDICATIONS)


def _is_firm(note: Note, claim: Claim) -> bool:
    """A long note may name a bare "MI" in passing many times."""
    is_specific = claim.subtype != UNSPECIFIED or note.holds(claim.mention, "acute_mi", before=1)
    return claim.role in (LISTED, CONCLUDED) or (is_specific and _in_story(note, claim))


def _ground(note: Note, claims: Sequence[Claim]) -> tuple[str, Claim | None]:
    first_of = {claim.role: claim for claim in reversed(claims)}
    addendum = next((index for index, _ in note.find("addendum")), 0)
    if LISTED in first_of and not (addendum and _is_withdrawn(claims, addendum)):
        return LISTED, first_of[LISTED]
    affirmed = [claim for claim in claims if claim.role in AFFIRMED]
    raised = affirmed or [claim for claim in claims if claim.role in _OF_THIS_EPISODE]
    if denials := _denials(claims, raised):
        # An infarct that is named after the denial reopens the question.
        later = [
            claim for claim in affirmed if claim.mention.start > denials[-1].mention.start and _is_firm(note, claim)
        ]
        if not later:
            return DENIED, denials[-1]
    for role in (CONCLUDED, NAMED, SUGGESTED, UNDATED, SUSPECTED, DENIED, EARLIER, GENERAL):
        if role in first_of:
            return role, first_of[role]
    return UNNAMED, None


def _is_withdrawn(claims: Sequence[Claim], addendum: int) -> bool:
    """Only an addendum can take back a final diagnosis."""
    later = [claim for claim in claims if claim.mention.sentence >= addendum]
    denied = _denials(later, [claim for claim in claims if claim.role == LISTED])
    return bool(denied) and not any(claim.role in (LISTED, CONCLUDED) for claim in later)


def _denials(claims: Sequence[Claim], raised: Sequence[Claim]) -> list[Claim]:
    """Those that bear on what was raised. Ruling out a STEMI leaves an NSTEMI standing."""
    subtypes = {claim.subtype for claim in raised}
    typed = subtypes - {UNSPECIFIED}
    denials = [claim for claim in claims if claim.role == DENIED]
    denied = {claim.subtype for claim in denials}
    if not raised or (typed and typed <= denied) or (not typed and denied & {NSTEMI, TYPE_2}):
        return denials
    return [claim for claim in denials if claim.subtype == UNSPECIFIED and not claim.is_of_type_1]


def _among_claims(note: Note, claims: Sequence[Claim], ground: str) -> Iterator[Clue]:
    affirmed = [claim for claim in claims if claim.role in AFFIRMED]
    firm = [claim for claim in claims if claim.role in (*AFFIRMED, SUGGESTED) and _is_firm(note, claim)]
    if firm and len({claim.mention.sentence for claim in affirmed + firm}) > 1:
        yield Clue("named_again")
    if any(note.holds(claim.mention, "acute_mi", before=1) for claim in claims if claim.role in (*AFFIRMED, UNDATED)):
        yield Clue("called_acute")
    if ground in _OF_THIS_EPISODE:
        raised = affirmed or [claim for claim in claims if claim.role in _OF_THIS_EPISODE]
        yield from (_clue("also_denied", claim.mention) for claim in _denials(claims, raised))
        if ground != LISTED:
            yield from (_clue("also_earlier", claim.mention) for claim in claims if claim.role == EARLIER)


def _treatment(note: Note, claims: Sequence[Claim]) -> Iterator[Clue]:
    of_earlier = {claim.mention.sentence for claim in claims if claim.role == EARLIER}
    for lesion in note.of(CATH, PRESENT):
        if note.holds(lesion, "acute_lesion") and not note.holds(lesion, "chronic_lesion", before=2, after=2):
            yield _clue("acute_lesion", lesion)
    for name in ("reperfusion", "antithrombotics_stopped"):
        for index, sentence, found in _stated(note, name):
            if index not in of_earlier:
                yield Clue(name, *sentence.offsets(*found.span()))
                break


def _other_explanations(note: Note, claims: Sequence[Claim], last_named: int) -> Iterator[Clue]:
    """What the writer settles on instead, in the final diagnoses or after the infarct was last named."""
    listed = {note.sentences[claim.mention.sentence].section for claim in claims if claim.role in (*AFFIRMED, UNDATED)}
    if listed.isdisjoint(_DIAGNOSES) and _lists_diagnoses(note):
        yield Clue("not_listed")
    for index, sentence, found in _stated(note, "rival"):
        offsets = sentence.offsets(*found.span())
        is_final = sentence.section in _DIAGNOSES and listed.isdisjoint(_DIAGNOSES)
        if is_final and sentence.match("mimic", found.start()):
            yield Clue("mimic_listed", *offsets)
        elif is_final or (index >= last_named and sentence.search("diagnosed")):
            yield Clue("mimic_diagnosed" if sentence.match("mimic", found.start()) else "rival_diagnosed", *offsets)
        elif index >= last_named and sentence.match("mimic", found.start()):
            yield Clue("mimic_named", *offsets)
    if not any(claim.subtype in (NSTEMI, TYPE_2) and claim.role in AFFIRMED for claim in claims):
        for index, found in note.find("open_arteries"):
            if index >= last_named and not any(note.find("mi_with_open_arteries")):
                yield Clue("open_arteries", *note.sentences[index].offsets(*found.span()))
                break


def _lists_diagnoses(note: Note) -> bool:
    """A list of complications is no list of all the diagnoses."""
    final = [sentence for sentence in note.sentences if sentence.section == structure.FINAL]
    return any(sentence.search("diagnoses_title") for sentence in final) or any(note.find("final_diagnosis"))


def _stated(note: Note, name: str) -> Iterator[tuple[int, Sentence, Match]]:
    """The matches that are said of this episode, and neither denied nor doubted."""
    for index, found in note.find(name):
        sentence = note.sentences[index]
        if sentence.section in _NOT_FINDINGS or sentence.match("unstated_after", found.end()):
            continue
        if not sentence.search("unstated_before", found.start() - 9, found.start()):
            yield index, sentence, found


def _clue(name: str, mention: Mention) -> Clue:
    return Clue(name, mention.start, mention.end)
