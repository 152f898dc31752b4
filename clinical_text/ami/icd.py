"""ICD-9 and ICD-10 codes of myocardial infarction. A bare 410 is as likely a platelet count, so it needs company."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from clinical_text.ami.lexicon import DIAGNOSIS
from clinical_text.ami.passage import PAST, Mention, Sentence

_CODE = re.compile(
    r"(?:410(?:\.?[\dXx]{1,2})?|412|I2[12](?:\.?[\dAXx]{1,2})?|I25\.?2)(?![\w%/]|[.,:]\d)",
)
_NOT_ACUTE = re.compile(r"412|I25\.?2|410\.?.2")  # an old infarct, or later care for one
_TITLE_WITHIN = 8  # tokens before the code


def add_codes(text: str, sentences: Sequence[Sentence], mentions: list[Mention]) -> list[Mention]:
    """A code joins the diagnosis that follows it, describes the one before it, or is a diagnosis by itself."""
    if not any(start in text for start in ("410", "412", "I2")):
        return mentions
    codes = [
        code for code in _CODE.finditer(text) if not re.match(r"[\w./]", text[max(code.start() - 1, 0) : code.start()])
    ]
    starts = [sentence.start for sentence in sentences]
    by_sentence: dict[int, list[Mention]] = {}
    for mention in mentions:
        by_sentence.setdefault(mention.sentence, []).append(mention)
    for code in codes:
        index = bisect_right(starts, code.start()) - 1
        _add_code(code, index, sentences[index], by_sentence.setdefault(index, []))
    return sorted((mention for group in by_sentence.values() for mention in group), key=lambda mention: mention.start)


def overrule(mention: Mention) -> None:
    if mention.code and _NOT_ACUTE.fullmatch(mention.code):
        mention.assertion, mention.cue = PAST, "code"


def _add_code(code: re.Match[str], index: int, sentence: Sentence, mentions: list[Mention]) -> None:
    text, tokens = code.string, sentence.tokens
    first, last = bisect_left(tokens.starts, code.start()), bisect_left(tokens.starts, code.end())
    if overlapping := [mention for mention in mentions if mention.first < last and first < mention.last]:
        if overlapping[0].type == DIAGNOSIS:  # a tagger's span
            overlapping[0].code = code[0]
        return
    named = [mention for mention in mentions if mention.type == DIAGNOSIS and not mention.code]

    def on_its_line(start: int, end: int) -> bool:
        return "\n" not in text[start:end]

    lead = sentence.match("icd_lead", last)
    following = [
        mention
        for mention in named
        if mention.first == (lead.end() if lead else last) and on_its_line(code.end(), mention.start)
    ]
    preceding = [
        mention
        for mention in named
        if 0 <= first - mention.last <= _TITLE_WITHIN and on_its_line(mention.end, code.start())
    ]
    before = text[max(code.start() - 12, 0) : code.start()]
    opens_item = first == 0 or bool(re.search(r"(\n|[,;:(\[]|\d[.)])[ \t*#-]*$", before))
    labelled = bool(sentence.search("icd_label", first - 12, first))
    distinctive = "." in code[0] and code[0][0] == "I"
    if following and (labelled or opens_item or "." in code[0] or code[0][0] == "I"):
        mention = following[0]
        mention.first, mention.start, mention.code = first, code.start(), code[0]
    elif distinctive or (
        not sentence.match("not_a_code", last)
        and (
            labelled
            or (preceding and (opens_item or "." in code[0]))
            or (opens_item and (sentence.section == "final_section" or sentence.match("icd_title", last)))
        )
    ):
        mentions.append(Mention(DIAGNOSIS, index, first, last, *code.span(), code=code[0]))
        if preceding:
            preceding[-1].code = code[0]
