"""Notes as one file of normalised tokens, a sentence on each line, which word2vec and Brown clustering stream."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from clinical_text.documents import Note, text_digest
from clinical_text.sentences import sentence_starts
from clinical_text.tokens import normalise, tokenize


@dataclass(frozen=True)
class Corpus:
    path: Path
    notes: int
    tokens: int
    fingerprint: str


def write_corpus(notes: Iterable[Note], path: Path) -> Corpus:
    """A text that comes again is written once."""
    seen, tokens, fingerprint = set(), 0, hashlib.sha256()
    with path.open("wb") as file:
        for note in notes:
            if (digest := text_digest(note.text)) in seen:
                continue
            seen.add(digest)
            found = tokenize(note.text)
            words = list(map(normalise, found.words))
            bounds = pairwise([*sentence_starts(note.text, found), len(words)])
            lines = "".join(" ".join(words[first:end]) + "\n" for first, end in bounds).encode()
            file.write(lines)
            fingerprint.update(lines)
            tokens += len(words)
    return Corpus(path, len(seen), tokens, fingerprint.hexdigest()[:16])
