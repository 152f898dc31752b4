"""Reading one note: its structure, its spans with their assertions and values, and the evidence that they give."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clinical_text.ami import icd, weighing
from clinical_text.ami.assertion import assert_mentions
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.claims import find_subtype, read_claims, revise_assertions
from clinical_text.ami.clues import Clue, find_clues
from clinical_text.ami.criteria import biomarker_evidence, ecg_evidence, st_elevation_in_name
from clinical_text.ami.evidence import Evidence, verdicts_of
from clinical_text.ami.forms import read_answers
from clinical_text.ami.lexicon import Lexicon
from clinical_text.ami.mentions import find_mentions, place_spans
from clinical_text.ami.note import Note
from clinical_text.ami.pain import pain_evidence
from clinical_text.ami.paraphrases import find_paraphrases
from clinical_text.ami.passage import Mention, Sentence, read_sentences
from clinical_text.ami.results import judge_results
from clinical_text.ami.structure import read_structure
from clinical_text.ami.surgery import find_perioperative
from clinical_text.documents import Span


class Reading(NamedTuple):
    mentions: list[Mention]
    evidence: list[Evidence]  # for the criteria
    clues: list[Clue]  # to the diagnosis
    subtype: str  # if there is an infarct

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
        note = self._read_mentions(text, spans)
        claims = read_claims(note)
        evidence = [*pain_evidence(note), *biomarker_evidence(note), *ecg_evidence(note)]
        clues = find_clues(note, claims)
        diagnosed = weighing.is_ami(weighing.with_criteria({clue.name: "" for clue in clues}, verdicts_of(evidence)))
        revise_assertions(claims, diagnosed)
        evidence += find_perioperative(note, claims, evidence)
        evidence += st_elevation_in_name(note, claims, diagnosed)
        mentions = [mention for mention in note.mentions if not mention.is_paraphrase]
        return Reading(mentions, evidence, clues, find_subtype(claims))

    def _read_mentions(self, text: str, spans: Sequence[Span] | None) -> Note:
        sentences = read_structure(self.lexicon, text)
        found = find_mentions(self.lexicon, sentences) if spans is None else list(place_spans(sentences, spans))
        note = Note(self.lexicon, text, sentences, icd.add_codes(text, sentences, found))
        note.mentions = sorted([*note.mentions, *find_paraphrases(note)], key=lambda mention: mention.start)
        assert_mentions(sentences, note.mentions)
        read_answers(note)
        for mention in note.mentions:
            icd.overrule(mention)
        judge_results(note, self.limits)
        return note
