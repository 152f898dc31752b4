"""Forms, in which a finding is a question: its answer follows it, or its box is ticked or left empty."""

import re

from clinical_text.ami.lexicon import DIAGNOSIS, LAB
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, PRESENT, Mention

ANSWERED, TICKED = "answered", "ticked"  # the cues of a no and a yes

_EMPTY_BOX = r"(?:\[[ _]{0,3}\]|\([ _]{1,3}\)|[☐□○◯❑])"
_TICKED_BOX = r"(?:[\[(] ?[xX✓✔√] ?[\])]|[☑☒■●◉✓✔])"
_BOX = re.compile(f"({_EMPTY_BOX})|{_TICKED_BOX}")
_ANY_BOX = re.compile(r"[\[(☐□○◯❑☑☒■●◉✓✔](?:[ _xX✓✔√]{0,3}[\])]|(?<![\[(]))")  # a quicker scan of a whole note
_BOX_BEFORE = re.compile(rf"(?:({_EMPTY_BOX})|{_TICKED_BOX})[ \t]*(?:[\w-]+[ :]+){{0,3}}$")
_BOX_AFTER = re.compile(rf"[ \t:]*(?:({_EMPTY_BOX})|{_TICKED_BOX})")
_REST_OF_QUESTION = (
    r"\)?(?:(?: or | and | ?/ ?)[\w -]{1,25}?)?"
    r"(?: (?:on|at|this|during|in|since|present|raised|above|elevated|positive|rise)\b[\w ]{0,30}?)?"
)
_SEPARATOR = r"(?:[ ]?\(Y/N\))?(?:[ ]*(?:[:?=|\t–]|\.{2,}|_{2,}| -| {2})[ .]*)+"
_END_OF_ANSWER = r"(?=[ ]*(?:$|[\r\n.,;|(\t])| {2}| [\w ]{1,25}[:?])"
_ANSWER = re.compile(
    rf"{_REST_OF_QUESTION}(?:{_SEPARATOR}(?:(no|n|none|nil|denie[sd]|absent|false)|yes|y){_END_OF_ANSWER}"
    rf"|(?:{_SEPARATOR}| )(?P<boxes>(?:{_BOX.pattern} ?)?(?:yes|y|no|n)\b[^\n]{{0,24}}))",
    re.IGNORECASE,
)
_RAISED = re.compile(r"raised|elevat|positive|above|abnormal|rise", re.IGNORECASE)  # not "Troponin sent: yes"
_CHOICE = re.compile(r"\b(?:yes|y|(no|n))\b", re.IGNORECASE)
_LONGEST_LINE = 200  # characters that are searched on either side of a mention


def read_answers(note: Note) -> None:
    """Sets the assertion of each mention that a form denies, and of each that it affirms in answer to a question."""
    has_boxes = bool(_ANY_BOX.search(note.text))
    for mention in note.mentions:
        answer = _answer(note.text, mention)
        if answer is None and has_boxes:
            answer = _box(note.text, mention)
        if answer is not None and mention.type == LAB:
            if _RAISED.search(note.text, max(mention.start - 20, 0), mention.end + 30):
                mention.assertion, mention.cue = PRESENT if answer else ABSENT, "result"
        elif answer is False:
            mention.assertion, mention.cue = ABSENT, ANSWERED
        elif answer and mention.cue in (None, "absent_before", "absent_after", "possible_after"):
            mention.assertion, mention.cue = PRESENT, TICKED  # whatever its neighbours' answers


def _answer(text: str, mention: Mention) -> bool | None:
    found = _ANSWER.match(text, mention.end, mention.end + _LONGEST_LINE)
    if not found or (mention.type == DIAGNOSIS and "present on" in found[0].lower()):
        return None
    if not found["boxes"]:
        return not found[1]
    # Boxes may stand before "Yes" and "No" or after them, but in the same order.
    for box, choice in zip(_BOX.finditer(found["boxes"]), _CHOICE.finditer(found["boxes"]), strict=False):
        if not box[1]:
            return not choice[1]
    return None


def _box(text: str, mention: Mention) -> bool | None:
    line_before = text[max(mention.start - _LONGEST_LINE, 0) : mention.start].rpartition("\n")[2]
    first_box = _BOX.search(line_before)
    boxes_lead = first_box and not line_before[: first_box.start()].rpartition(":")[2].strip(" \t-*•")
    box = _BOX_BEFORE.search(line_before) if boxes_lead else _BOX_AFTER.match(text, mention.end)
    return not box[1] if box else None
