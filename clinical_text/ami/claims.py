"""What a note claims of infarcts: each naming with its role and subtype, read in the light of the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clinical_text.ami.lexicon import DIAGNOSIS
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
    Naming,
)
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, FAMILY, PAST, POSSIBLE, PRESENT, Mention
from clinical_text.ami.subtypes import STEMI, TYPE_2, UNSPECIFIED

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
        naming = Naming(note, mention)
        role = claims[-1].role if claims and naming.restates(claims[-1].mention) else naming.role()
        refers_back = role in (CONCLUDED, NAMED, UNDATED) and naming.before("back_reference")
        if refers_back and (latest := _latest_episode(claims)) in (EARLIER, UNDATED):
            role = latest if naming.subtype == UNSPECIFIED else UNDATED
        if role in _ASSERTIONS and mention.assertion not in (ABSENT, FAMILY, PAST, _ASSERTIONS[role]):
            mention.assertion, mention.cue = _ASSERTIONS[role], role
        claims.append(Claim(role, naming.subtype, mention, note.holds(mention, "type_1")))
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


def find_subtype(claims: Sequence[Claim]) -> str:
    """That of the firmest claims that give one. Type 2 wins over NSTEMI, and a later word over an earlier."""
    typed = [claim for claim in claims if claim.subtype != UNSPECIFIED]
    last_role = {claim.subtype: claim.role for claim in typed}
    standing = [claim for claim in typed if last_role[claim.subtype] != DENIED]
    listed = [claim.subtype for claim in typed if claim.role == LISTED]
    if STEMI not in listed and any(each.subtype == TYPE_2 and each.role in (*AFFIRMED, SUGGESTED) for each in standing):
        return TYPE_2
    if listed:
        return listed[0]
    for roles in ((CONCLUDED, NAMED), (SUGGESTED, UNDATED), (SUSPECTED,)):
        if subtypes := [claim.subtype for claim in standing if claim.role in roles]:
            return subtypes[-1]
    return UNSPECIFIED
