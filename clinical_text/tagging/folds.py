"""Splitting documents so that no patient, and no copy of a text, is on both sides."""

import hashlib
from collections.abc import Sequence

from clinical_text.documents import Document, text_digest


def group_names(documents: Sequence[Document]) -> list[str]:
    """Each document's patient, else its id. Groups that share a text are one."""
    parents = {document.group: document.group for document in documents}
    first_with: dict[str, str] = {}

    def root(group: str) -> str:
        while parents[group] != group:
            parents[group] = group = parents[parents[group]]
        return group

    for document in documents:
        parents[root(document.group)] = root(first_with.setdefault(text_digest(document.text), document.group))
    return [root(document.group) for document in documents]


def assign_folds(groups: Sequence[str], folds: int, seed: int) -> list[int]:
    """A fold for each entry, with equal numbers of groups in each fold, whatever the order of the entries."""
    shuffled = sorted(set(groups), key=lambda group: hashlib.sha256(f"{seed} {group}".encode()).digest())
    fold_of = {group: position % folds for position, group in enumerate(shuffled)}
    return [fold_of[group] for group in groups]
