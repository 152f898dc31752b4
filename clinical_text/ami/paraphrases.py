"""Findings told in the writer's own words, such as "a weight on his chest".

They count towards verdicts, and are cited as evidence. They are no spans, since their edges are loose.
"""

from collections.abc import Iterator

from clinical_text.ami.lexicon import DIAGNOSIS, ECG, SYMPTOM
from clinical_text.ami.note import Note
from clinical_text.ami.passage import Mention

# The type, the class of its paraphrases, and the class of the plain wordings that make spans.
_PARAPHRASES = (
    (SYMPTOM, "chest_paraphrase", "chest_pain"),
    (ECG, "ecg_paraphrase", "ischaemic_ecg"),
    (DIAGNOSIS, "mi_paraphrase", "mi_name"),
)


def find_paraphrases(note: Note) -> Iterator[Mention]:
    diagnoses = [mention for mention in note.mentions if mention.type == DIAGNOSIS]
    named = {(mention.sentence, at) for mention in diagnoses for at in range(mention.first, mention.last)}
    for kind, loose, plain in _PARAPHRASES:
        for index, found in note.find(loose):
            sentence = note.sentences[index]
            others = sentence.all(plain) + ([] if kind == DIAGNOSIS else sentence.all("ignore"))
            overlaps = any(other.start() < found.end() and found.start() < other.end() for other in others)
            if not overlaps and not any((index, at) in named for at in range(*found.span())):
                mention = note.mention(kind, index, found)
                mention.is_paraphrase = True
                yield mention
