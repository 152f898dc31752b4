"""The numbers that are a test's results, as against the times, dates and ranges among them."""

import re

from clinical_text.ami.passage import Match, Measurement, Sentence, number

_UNITS = {"ng_per_ml": "ng/mL", "ng_per_l": "ng/L", "u_per_l": "U/L"}
# These differ from results by their spacing and letter case, which patterns over words do not see.
_TIME_OR_DATE = re.compile(
    r"""(?=\d)(?<![\d.])(?:
        \d{4}-\d\d?-\d\d? | \d\d?[.-]\d\d?[.-]\d{2,4}(?![\d.])
      | \d\d?/\d\d?(?:/(?:20)?\d\d)?(?![\d/]|\.\d)
      | \d\d?[ -](?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w*(?:[ -]20\d\d)?
      | \d\d?:\d\d(?::\d\d)? | 0\d{3}\b | \d{4}(?=:[ ])  # times of day
      | \d+[ ]?h\b | \d+H\b(?=:|[ ]\d)  # hours since arrival, where "9 H" is a high result
    )""",
    re.VERBOSE,
)
_LONGEST_DATE = 20  # characters
_FLAGS = ("H", "HH")


def find_values(sentence: Sentence, first: int, end: int) -> list[Match]:
    """The results among those tokens."""
    found = [value for value in sentence.all("result", first) if value.end() <= end]
    if not found:
        return []
    start, stop = sentence.offsets(found[0].start(), found[-1].end())
    nearby = (start - sentence.start - _LONGEST_DATE, stop - sentence.start + _LONGEST_DATE)
    if times := [time.span() for time in _TIME_OR_DATE.finditer(sentence.text, *nearby)]:
        found = [value for value in found if not _lies_in(sentence, value, times)]
    ranges = [reference.span() for reference in sentence.all("reference", first, end)]
    in_ranges = {at for span in ranges for at in range(*span)}
    values = [value for value in found if not in_ranges or _number_at(sentence, value) not in in_ranges]
    if not values:  # "a normal level of 5" has the words of a range
        words = sentence.tokens.words
        values = [value for value in found[:1] if not {"(", "["} & set(words[first : value.start()])]
    # A later number that runs on into unknown words is something else: "troponin 0.5, 2 units of blood".
    return [
        value
        for value in values
        if value is values[0]
        or value.end() < end
        or not sentence.match("word", end)
        or sentence.search("lab_unit", *value.span())
    ]


def _number_at(sentence: Sentence, value: Match) -> int:
    return sentence.all("number", *value.span())[-1].start()


def _lies_in(sentence: Sentence, value: Match, spans: list[tuple[int, int]]) -> bool:
    at = sentence.tokens.starts[_number_at(sentence, value)] - sentence.start
    return any(start <= at < end for start, end in spans)


def measurement(sentence: Sentence, found: Match) -> Measurement:
    span = found.span()
    value = number(sentence.tokens.words[_number_at(sentence, found)])
    comparison = "<" if sentence.search("below", *span) else ">" if sentence.search("comparison", *span) else None
    return Measurement(value, find_unit(sentence, *span), comparison)


def find_unit(sentence: Sentence, first: int, end: int) -> str | None:
    """The first unit among those tokens, under its usual name if it has one."""
    found = sentence.search("lab_unit", first, end)
    if not found:
        return None
    known = (unit for name, unit in _UNITS.items() if sentence.match(name, found.start()))
    return next(known, "".join(sentence.tokens.words[found.start() : found.end()]))


def is_flagged(sentence: Sentence, value: Match) -> bool:
    """As high, by the laboratory."""
    words = sentence.tokens.words
    following = [word for word in words[value.end() : value.end() + 2] if word not in "(["]
    return "*" in words[value.start() : value.end()] or (bool(following) and following[0] in _FLAGS)
