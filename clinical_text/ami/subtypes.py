"""The subtype that a naming of an infarct gives."""

from clinical_text.ami.clause import Clause

STEMI, NSTEMI, TYPE_2, UNSPECIFIED = "STEMI", "NSTEMI", "type 2", "unspecified"

_CODES = {
    TYPE_2: ("I21A1",),
    NSTEMI: ("4107", "I214", "I222"),
    STEMI: ("I210", "I211", "I212", "I213", "I220", "I221", "I228"),
}


def read_subtype(clause: Clause) -> str:
    if clause.within("type_2") or clause.before("type_2_before") or clause.after("type_2_after"):
        return TYPE_2
    if clause.within("non_st_elevation", before=1) or clause.after("non_st_elevation_after"):
        return NSTEMI
    if clause.within("st_elevation_mi") or clause.after("st_elevation_after"):
        return STEMI
    code = (clause.mention.code or "").replace(".", "")
    return next((subtype for subtype, starts in _CODES.items() if code.startswith(starts)), UNSPECIFIED)
