"""Annotated documents from brat folders and CoNLL files."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clinical_text.brat import read_brat
from clinical_text.conll import read_conll
from clinical_text.documents import Document
from clinical_text.errors import TextError
from clinical_text.scores import ALL

REPLACED = "documents were replaced by later ones with the same id"


def read_annotations(paths: Sequence[Path], counts: Counter[str]) -> list[Document]:
    """Each path is a brat folder or a CoNLL file. A later path's document replaces an earlier one of the same id."""
    documents: dict[str, Document] = {}
    for path in paths:
        if not path.exists():
            raise TextError(f"There is no {path}. Annotations are a folder of brat files, or a CoNLL file.")
        if path.suffix.lower() == ".ann":
            raise TextError(f"{path} is one brat file. Name its folder.")
        if not (found := read_brat(path, counts) if path.is_dir() else read_conll(path)):
            raise TextError(f"{path} holds no annotations. Name a folder of .txt and .ann files, or one CoNLL file.")
        if any(span.type == ALL for document in found for span in document.spans):
            raise TextError(f"{path} has a type named {ALL}, which is the name of the total in scores. Rename it.")
        counts.update(REPLACED for document in found if document.doc_id in documents)
        documents |= {document.doc_id: document for document in found}
    return list(documents.values())


def short_name(path: str | Path) -> str:
    """Of a source, for the name of a run."""
    return re.sub(r"[^\w-]+", "-", Path(path).resolve().name.partition(".")[0]).strip("-") or "notes"
