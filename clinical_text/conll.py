"""CoNLL: a token and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from clinical_text.bio import find_mentions, to_spans, to_tags
from clinical_text.documents import Document
from clinical_text.files import read_text
from clinical_text.tagging.passages import Passage, Sentence
from clinical_text.tokens import tokenize
from hetev_core.errors import DataError
from hetev_core.tables import Reading

BLOCK = 100
"""A file that marks no documents is cut into runs of this many sentences, since neighbours share an article."""

_TAG = re.compile(r"O|[BIESLU][-_].+")
_DOCSTART = "-DOCSTART-"


def read_conll(path: Path, reading: Reading | None = None) -> list[Document]:
    """The token is the first column and the tag the last."""
    groups: list[list[Sentence]] = [[]]
    for sentence in _sentences(path, reading or Reading()):
        if sentence is None:
            groups.append([])
        else:
            groups[-1].append(sentence)
    if len(groups) == 1:
        size = min(BLOCK, max(len(groups[0]) // 10, 1))  # a short file still gives ten parts to split
        groups = [groups[0][first : first + size] for first in range(0, len(groups[0]), size)]
    name = re.sub(r"\.\w+(\.gz)?$", "", path.name)
    return [_document(f"{name}-{number}", group) for number, group in enumerate(filter(None, groups), 1)]


def write_conll(path: Path, documents: Iterable[Document], counts: Counter[str] | None = None) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for document in documents:
            file.write(f"{_DOCSTART}\tO\n\n")
            passage = Passage.of(document)
            for words, tags in passage.labelled(to_tags(passage.tokens, document.spans, counts)):
                file.writelines(f"{'_'.join(word.split())}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
                file.write("\n")


def _sentences(path: Path, reading: Reading) -> Iterator[Sentence | None]:
    """None stands for the start of a document."""
    text = read_text(path, reading).removeprefix("\ufeff")
    sentence = Sentence([], [])
    for number, line in enumerate([*text.split("\n"), ""], 1):
        fields = line.strip().split("\t" if "\t" in line.strip() else None)
        if not fields or fields[0] == _DOCSTART:
            if sentence.words:
                yield sentence
                sentence = Sentence([], [])
            if fields:
                yield None
        elif len(fields) > 1 and _TAG.fullmatch(fields[-1].strip()):
            sentence.words.append("_".join(fields[0].split()))
            sentence.tags.append(fields[-1].strip())
        elif sentence.words or not line.startswith("#"):
            raise DataError(f"{path}, line {number}: CoNLL has a token and then a tag such as O, B-Lab or I-Lab.")


def _document(doc_id: str, sentences: list[Sentence]) -> Document:
    text = "".join(" ".join(words) + "\n" for words, _ in sentences)
    mentions, offset = [], 0
    for _, tags in sentences:
        mentions += [m._replace(first=m.first + offset, end=m.end + offset) for m in find_mentions(tags)]
        offset += len(tags)
    return Document(doc_id, text, to_spans(tokenize(text, pretokenized=True), mentions), pretokenized=True)
