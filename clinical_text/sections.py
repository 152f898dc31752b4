"""The sections of a note."""

import re
from typing import NamedTuple

# A heading's words, and then a colon or the end of the line. It starts a line, or follows a full stop in text that
# has lost its line breaks. The bounds keep the search linear.
_CANDIDATE = re.compile(
    r"(?:^\ufeff?|\n|[.:;][, ])[ \t,#*]{0,12}+([A-Z][A-Za-z/&'()-]{0,24}+(?: {1,2}[A-Za-z/&'()-]{1,24}+){0,7}+)"
    r"(?=[ \t*]{0,8}+(:[ \t]{0,40}+(?:\r?\n|$)|:|\r?\n|$))"
)
_HEADING_WORD = re.compile(
    r"\b(histor(y|ies)|hx|hpi|pmhx?|pshx?|fhx?|shx?|ros|cc|complaints?|illness|exam(ination)?|diagnos[ie]s|course"
    r"|medications?|meds|allergies|results?|labs?|laboratory|data|studies|imaging|findings|impressions?|assessment"
    r"|plan|procedures?|instructions|follow-?up|disposition|condition|systems|indications?|reason|service|addendum"
    r"|subjective|objective|conclusions?|recommendations?|summary|factors|presentation|tests|investigations)\b"
)
_LONGEST_WITHOUT_COLON = 5  # words


class Section(NamedTuple):
    name: str  # the heading in lower case, with single spaces; empty for text before the first heading
    start: int  # of the heading
    body: int  # after the heading and its colon
    end: int


def find_sections(text: str) -> list[Section]:
    """Sections that cover the text, in order.

    `Troponin: 0.5` is no heading. One has a usual word of headings, or else it stands alone with its colon.
    """
    headings = []
    for match in _CANDIDATE.finditer(text):
        title, ending = match[1], match[2]
        name, has_colon = " ".join(title.lower().split()), ending.startswith(":")
        starts_line = match[0][0] not in ".:;"
        usual = _HEADING_WORD.search(name)
        if has_colon:
            alone = starts_line and ending != ":" and name.count(" ") < _LONGEST_WITHOUT_COLON
            in_lost_line = title.isupper() and text.startswith(":,", match.start(2))
            found = in_lost_line or ((usual or alone) and _reads_as_title(title))
        else:
            styled = title.isupper() or title == title.title().replace(" Of ", " of ").replace(" And ", " and ")
            found = starts_line and usual and styled and name.count(" ") < _LONGEST_WITHOUT_COLON
            found = found and _reads_as_title(title) and bool(usual and name.endswith((usual[0], "illness", "systems")))
        if found:
            headings.append((name, match.start(1), match.start(2) + 1 if has_colon else match.end(1)))
    if not headings or text[: headings[0][1]].strip():
        headings.insert(0, ("", 0, 0))
    else:
        headings[0] = (headings[0][0], 0, headings[0][2])
    ends = [*(start for _, start, _ in headings[1:]), len(text)]
    return [Section(*heading, end) for heading, end in zip(headings, ends, strict=True)]


_CLAUSE_WORD = re.compile(
    r"\b(the|an?|he|she|his|her|no|not|is|was|were|are|has|had|den(ies|ied)|show(s|ed)|reveal(s|ed)|includ\w+|follows"
    r"|following|negative|positive|significant)\b",
    re.I,
)


def _reads_as_title(title: str) -> bool:
    """Unlike the start of a sentence that leads into a list: `The patient denies:`."""
    return not _CLAUSE_WORD.search(re.sub(r"(?i)\b(of|for|at|in) the\b|^A/P$", "", title))
