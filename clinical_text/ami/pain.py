"""What one note says of chest pain, and of how long it lasted."""

from collections.abc import Iterator, Sequence

from clinical_text.ami.evidence import NO, PAIN, PROLONGED, YES, Evidence, cite, quote
from clinical_text.ami.lexicon import SYMPTOM
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, PRESENT, Match, Mention, Sentence, number

PROLONGED_MINUTES = 20

_SPELLED = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10, "fifteen": 15}
_SPELLED |= {"twenty": 20, "thirty": 30, "forty": 40}
_MINUTES_A_DAY = 24 * 60


def pain_evidence(note: Note) -> Iterator[Evidence]:
    pains = [mention for mention in note.of(SYMPTOM, PRESENT, ABSENT) if _is_in_chest(note, mention)]
    felt = [
        mention
        for mention in pains
        if mention.assertion == PRESENT and not note.holds(mention, "not_ischaemic", before=3, after=4)
    ]
    course = list(_course(note, felt))
    lasting = any(found.verdict == YES for found in course)
    on_effort_only = not lasting and all(
        note.holds(mention, "exertional", before=4, after=5) and not note.sentences[mention.sentence].search("at_rest")
        for mention in felt
    )
    brief = bool(course) or any(note.holds(mention, "stable", before=2) for mention in felt)
    yield from (cite(PAIN, NO if on_effort_only and brief else YES, mention) for mention in felt)
    yield from (cite(PAIN, NO, mention) for mention in pains if mention.assertion == ABSENT)
    yield from (quote(PAIN, NO, note.sentences[index], found) for index, found in note.find("painless"))
    yield from course


def _is_in_chest(note: Note, mention: Mention) -> bool:
    pains = note.sentences[mention.sentence].all("chest_pain")
    return mention.is_paraphrase or any(pain.start() < mention.last and mention.first < pain.end() for pain in pains)


def _course(note: Note, pains: Sequence[Mention]) -> Iterator[Evidence]:
    """How long the pain lasted and what relieved it, from its sentence and the two that may go on about it."""
    named = {mention.sentence: mention for mention in reversed(pains)}
    others = {mention.sentence for mention in note.of(SYMPTOM, PRESENT, ABSENT)} - named.keys()
    began = None
    for index in sorted({at + ahead for at in named for ahead in range(3)} - others):
        if index >= len(note.sentences):
            break
        sentence = note.sentences[index]
        subject = sentence.search("about_pain")
        if index not in named and not subject:
            continue
        first = named[index].first if index in named else subject.start() if subject else 0
        unrelieved = sentence.all("unrelieved", first - 3) + sentence.all("prolonged", first - 4, first + 8)
        yield from (quote(PROLONGED, YES, sentence, found) for found in unrelieved)
        for found in sentence.all("duration", first - 9):
            if (lasting := _is_prolonged(sentence, found)) is not None:
                yield quote(PROLONGED, YES if lasting else NO, sentence, found)
        if not unrelieved:
            yield from (quote(PROLONGED, NO, sentence, found) for found in sentence.all("brief", first - 3))
        if onset := sentence.search("began_at"):
            began = _minute_of_day(sentence, onset)
        if began is not None and (until := sentence.search("went_on_until")):
            minutes = (_minute_of_day(sentence, until) - began) % _MINUTES_A_DAY
            yield quote(PROLONGED, YES if minutes >= PROLONGED_MINUTES else NO, sentence, until)


def _is_prolonged(sentence: Sentence, duration: Match) -> bool | None:
    """None where the time is that over which pain came and went."""
    word = sentence.tokens.words[sentence.all("count", *duration.span())[-1].start()].lower()
    amount = number(word) if word[0].isdecimal() else _SPELLED.get(word, 5)
    lasting = amount * (60 if sentence.search("hours", *duration.span()) else 1) >= PROLONGED_MINUTES
    return None if lasting and sentence.search("intermittent") and not sentence.search("lasting") else lasting


def _minute_of_day(sentence: Sentence, found: Match) -> float:
    """Of the time that ends the match: 2 pm, 14:00, 2.30 pm or 1400."""
    clock = sentence.all("clock", *found.span())[-1]
    words = [word.lower() for word in sentence.tokens.words[clock.start() : clock.end()]]
    hour, minute = number(words[0]), number(words[2]) if ":" in words else 0
    if hour >= 100 or (len(words[0]) == 4 and words[0].isdecimal()):
        hour, minute = divmod(hour, 100)
    elif hour % 1:
        hour, minute = hour // 1, round(hour % 1 * 100)
    if {"am", "a", "pm", "p"} & set(words):
        hour = hour % 12 + (12 if {"pm", "p"} & set(words) else 0)
    return hour * 60 + minute
