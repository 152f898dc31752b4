"""Whether a date beside a diagnosis lies before the stay that the note is about."""

import re
from contextlib import suppress
from datetime import date, timedelta

from clinical_text.ami.note import Note
from clinical_text.ami.passage import Mention

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DATE = (
    rf"(?:\d{{4}}-\d\d?-\d\d?|\d\d?[/.-]\d\d?[/.-](?:\d{{4}}|\d\d)\b"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]{_MONTH}[ ,-]+\d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})"
)
_ADMISSION = re.compile(rf"\b(?:admi[st]\w*(?: date| on)?|doa)[ \t:\[*]{{1,12}}({_DATE})", re.IGNORECASE)
_LINK_WORD = r"on|in|onset|noted|dated?|diagnosed|dx|with|treated|s/p|pci|des|stents?|of|to|lad|rca|[lr]?cx"
_LINK = rf"[ \t,:(\[*|-]|\b(?:{_LINK_WORD})\b"
_BESIDE = re.compile(
    rf"(?: ?\([^()\n]{{1,50}}\)){{0,2}}(?:{_LINK}){{1,20}}(?:({_DATE})|(\d\d?/\d{{4}}|{_MONTH},? \d{{4}}))",
    re.IGNORECASE,
)
_HEADER = 1500  # characters, within which a note gives its date of admission
_LATE_PRESENTATION = timedelta(days=7)
_LONG_STAY = timedelta(days=60)


def is_dated_earlier(note: Note, mention: Mention) -> bool | None:
    """None where no date follows the mention, or the note gives no date of admission to compare a full one with."""
    beside = _BESIDE.match(note.text, mention.end)
    if not beside:
        return None
    full_date, month = beside.groups()
    admission = _ADMISSION.search(note.text, 0, _HEADER)
    if not admission:
        return True if month else None  # writers give the day of what has just happened
    gaps = [
        day - admitted
        for day_first in (True, False)
        if (day := _parse(full_date or f"28 {month}", day_first or not full_date))
        and (admitted := _parse(admission[1], day_first))
    ]
    return not any(-_LATE_PRESENTATION <= gap <= _LONG_STAY for gap in gaps) if gaps else None


def _parse(text: str, day_first: bool) -> date | None:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if named := [number for number, name in enumerate(_MONTHS, 1) if name in text.lower()]:
        (day, year), month = numbers, named[0]
    elif len(numbers) < 3:
        return None
    elif numbers[0] > 31:
        year, month, day = numbers
    elif day_first:
        day, month, year = numbers
    else:
        month, day, year = numbers
    with suppress(ValueError):
        return date(year if year > 99 else 2000 + year, month, day)
    return None
