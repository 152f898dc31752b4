"""Reading one note: spans, their assertions and values, and the evidence for each criterion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clinical_text.ami import icd
from clinical_text.ami.assertion import assert_mentions
from clinical_text.ami.biomarkers import Limits, judge_results
from clinical_text.ami.criteria import Criteria
from clinical_text.ami.diagnosis import Conclusion
from clinical_text.ami.evidence import Evidence
from clinical_text.ami.lexicon import Lexicon
from clinical_text.ami.mentions import find_mentions, place_spans
from clinical_text.ami.passage import Mention, Sentence, read_sentences
from clinical_text.documents import Span


class Reading(NamedTuple):
    mentions: list[Mention]
    evidence: list[Evidence]

    @property
    def spans(self) -> list[Span]:
        return [Span(mention.start, mention.end, mention.type, mention.assertion) for mention in self.mentions]


def locate_mentions(
    lexicon: Lexicon, text: str, spans: Sequence[Span] | None = None
) -> tuple[list[Sentence], list[Mention]]:
    """Where the spans are, before anything is said of them.

    Stored crf runs call this with the words that they learned with. So which spans it finds may change only through
    the words, and a class that it reads must be one that every release had.
    """
    sentences = read_sentences(lexicon, text)
    mentions = find_mentions(lexicon, sentences) if spans is None else list(place_spans(sentences, spans))
    return sentences, icd.add_codes(text, sentences, mentions)


class Rules:
    """`terms` extend the lexicon. `limits` and `troponin_unit` are those of `Limits`.

    >>> Rules().read("She denies chest pain.").spans
    [Span(start=11, end=21, type='Symptom', assertion='Absent')]
    """

    def __init__(
        self, terms: Iterable[tuple[str, str]] = (), limits: Iterable[str] = (), troponin_unit: str | None = None
    ) -> None:
        self.lexicon, self.limits = Lexicon(terms), Limits(limits, troponin_unit)

    def read(self, text: str, spans: Sequence[Span] | None = None) -> Reading:
        """`spans`, as from a trained tagger, take the place of the lexicon's."""
        sentences, mentions = locate_mentions(self.lexicon, text, spans)
        assert_mentions(sentences, mentions)
        for mention in mentions:
            icd.overrule(mention)
        judge_results(sentences, mentions, self.limits)
        criteria = Criteria(sentences, mentions)
        found = [*criteria.pain(), *criteria.biomarker(), *criteria.ecg()]
        found += Conclusion(sentences, mentions, found).weigh()
        found += criteria.st_elevation_in_name()
        return Reading(mentions, [*found, *criteria.perioperative(found)])
