"""Cross-validation: every document is tagged once, by a tagger that never saw its patient."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed

from clinical_text.documents import Document, Span
from clinical_text.runs import Results
from clinical_text.tagging.base import Tagger, TaggerJob
from clinical_text.tagging.folds import assign_folds, group_names
from hetev_core.errors import DataError

_SPANS_WORTH_PROCESSES = 300


def cross_validate(
    tagger: type[Tagger],
    job: TaggerJob,
    folds: int,
    scratch: Path,
    percent: int = 100,
    on_fold: Callable[[], object] = lambda: None,
) -> tuple[Results, float]:
    """Also gives the mean number of training documents. A smaller `percent` of them is part of every larger one."""
    documents, groups = job.documents, group_names(job.documents)
    if len(set(groups)) < folds:
        raise DataError(f"{folds} folds need as many patients or documents, and there are {len(set(groups))}.")
    fold_of, jobs = assign_folds(groups, folds, job.seed), []
    for fold in range(folds):
        others = [n for n, own in enumerate(fold_of) if own != fold]
        ranks = assign_folds([groups[n] for n in others], len(groups), job.seed + 1)
        train = [documents[n] for n, rank in zip(others, ranks, strict=True) if 100 * rank < percent * (max(ranks) + 1)]
        jobs.append(
            (replace(job, documents=train), [d for d, own in zip(documents, fold_of, strict=True) if own == fold])
        )
    if tagger.uses_one_core:
        _ = job.words.vector_classes  # cached here, or each worker would find them again for each fold
    large = sum(len(document.spans) for document in documents) >= _SPANS_WORTH_PROCESSES
    workers = Parallel(-1 if tagger.uses_one_core and large else 1, return_as="generator", max_nbytes=None)
    tagged = []
    for spans in workers(delayed(_learn_and_tag)(tagger, *job, scratch) for job in jobs):
        tagged.append(iter(spans))
        on_fold()
    results = Results.of(groups, documents, [next(tagged[fold]) for fold in fold_of])
    return results, sum(len(train.documents) for train, _ in jobs) / folds


def _learn_and_tag(tagger: type[Tagger], job: TaggerJob, test: list[Document], scratch: Path) -> list[list[Span]]:
    if not any(document.spans for document in job.documents):
        return [[] for _ in test]
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return tagger.learn(job, Path(folder)).tag(test)
