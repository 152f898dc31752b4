"""The tagger half of `hetev.evaluate`."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clinical_text.annotations import FORMS, read_annotations, short_name
from clinical_text.conll import write_conll
from clinical_text.documents import text_digest
from clinical_text.runs import EVALUATIONS, Evaluation, Results
from clinical_text.scores import ALL, Counts, Score
from clinical_text.tagging.folds import group_names
from hetev.text.annotated import irregularities, reading_of
from hetev.text.options import as_paths, location
from hetev.text.taggers import load_tagger, read_tagger_record
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.folders import replacing
from hetev_core.runs import write_json


@dataclass(frozen=True)
class TaggerScores:
    """How well a tagger marks the spans of annotated documents."""

    counts: Counts  # over all types
    types: dict[str, Counts]  # each has `strict` and `overlap` too
    documents: int
    seen_in_training: int
    irregular: dict[str, int]  # spans, by the rule that they followed
    remarks: list[str]

    @property
    def strict(self) -> Score:
        return self.counts.strict

    @property
    def overlap(self) -> Score:
        return self.counts.overlap


def evaluate_tagger(
    run: Any, annotations: Any, *, conll: str | Path | None = None, encoding: str | None = None, column: Any = None
) -> TaggerScores:
    """Scores a tagger, and keeps the result in its run folder for the report.

    Args:
        run: The tagger's run.
        annotations: A brat folder, a JSON Lines or CoNLL file, or a list of them.
        conll: A new file, for the tagger's own labelling.
        encoding: That of the annotations, where it is not UTF-8.
        column: The fields of JSON Lines that have other names, as "text=body".
    """
    folder, paths = Path(location(run)), as_paths(annotations)
    if not paths:
        raise DataError(f"A tagger is scored on --annotations PATH. {FORMS}")
    if conll and Path(conll).exists():
        raise DataError(f"{conll} exists, so it is left alone. Choose another --conll.")
    record, irregular = read_tagger_record(folder), Counter[str]()
    reading = reading_of({"annotations": paths, "encoding": encoding, "column": column})
    documents = read_annotations(paths, irregular, reading)
    predicted = list(load_tagger(folder).stream(progress.track(documents, "Tagging")))
    results = Results.of(group_names(documents), documents, predicted)
    digests, learned = [text_digest(document.text) for document in documents], set(record.documents)
    seen = sum(digest in learned for digest in digests)
    types = results.totals()
    overall = types.pop(ALL)

    remarks = irregularities(irregular)
    if seen:
        remarks.append(
            f"The tagger learned from {seen:,} of these {len(documents):,} documents, so its scores are too high."
        )
    if unknown := [kind for kind, counts in types.items() if counts.gold and kind not in record.spans]:
        remarks.append(f"The tagger never learned these types, which count as missed: {', '.join(unknown)}.")
    name = "+".join(map(short_name, paths))
    file = folder / EVALUATIONS / f"{name[:80]}-{text_digest(''.join(digests))[:8]}.json"
    try:
        write_json(file, Evaluation(name, len(documents), seen, results))
    except OSError as error:
        remarks.append(f"The result is not kept for `hetev report`, as {folder} cannot be written: {error.strerror}.")
    if conll:
        tagged = [replace(document, spans=spans) for document, spans in zip(documents, predicted, strict=True)]
        with replacing(Path(conll)) as draft:
            write_conll(draft, tagged)
    return TaggerScores(overall, types, len(documents), seen, dict(+irregular), remarks)
