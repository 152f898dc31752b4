"""`hetev evaluate`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from cli.progress import progress_bars
from cli.terminal import as_json, say
from cli.text_output import irregularities, show_scores
from cli.text_taggers import load_tagger, read_tagger_record
from clinical_text.annotations import read_annotations, short_name
from clinical_text.conll import write_conll
from clinical_text.documents import text_digest
from clinical_text.runs import EVALUATIONS, Evaluation, Results
from clinical_text.scores import ALL
from clinical_text.tagging.folds import group_names
from hetev_core.errors import DataError
from hetev_core.folders import replacing
from hetev_core.runs import write_json


def evaluate(run: Path, annotations: Sequence[Path], conll: Path | None, *, json: bool) -> None:
    if conll and conll.exists():
        raise DataError(f"{conll} exists, so it is left alone. Choose another --conll.")
    record, documents = read_tagger_record(run), read_annotations(annotations, counts := Counter[str]())
    with progress_bars() as progress:
        predicted = list(load_tagger(run).stream(progress.track(documents, description="Tagging")))
    digests, learned = [text_digest(document.text) for document in documents], set(record.documents)
    results, name = Results.of(group_names(documents), documents, predicted), "+".join(map(short_name, annotations))
    evaluation = Evaluation(name, len(documents), sum(digest in learned for digest in digests), results)
    totals, remarks = results.totals(), irregularities(counts)
    if seen := evaluation.seen_in_training:
        remarks.append(
            f"The tagger learned from {seen:,} of these {len(documents):,} documents, so its scores are too high."
        )
    if unknown := [kind for kind, found in totals.items() if found.gold and kind not in (*record.spans, ALL)]:
        remarks.append(f"The tagger never learned these types, which count as missed: {', '.join(unknown)}.")
    try:
        write_json(run / EVALUATIONS / f"{name[:80]}-{text_digest(''.join(digests))[:8]}.json", evaluation)
    except OSError as error:
        remarks.append(f"The result is not kept for `hetev report`, as {run} cannot be written: {error.strerror}.")
    if conll:
        with replacing(conll) as draft:
            write_conll(draft, (replace(each, spans=spans) for each, spans in zip(documents, predicted, strict=True)))
    if json:
        by_type = {kind: {"strict": c.strict, "overlap": c.overlap, "counts": c} for kind, c in totals.items()}
        sizes = {"documents": len(documents), "seen_in_training": seen, "irregular": +counts}
        typer.echo(as_json(by_type.pop(ALL) | sizes | {"types": by_type}))
    else:
        show_scores("Type", totals)
        found = totals[ALL]
        errors = found.missed, found.spurious, found.wrong_boundary, found.wrong_type
        say("Errors: {:,} missed, {:,} spurious, {:,} wrong boundary, {:,} wrong type.".format(*errors))
    for remark in remarks:
        say(remark, warning=True, aside=True)
