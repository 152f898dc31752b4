"""The rules of `hetev extract`, with the user's own terms and limits."""

from collections.abc import Iterator
from typing import Any

from beam_jobs.tables import TEXT, TableReader
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.rules import Rules
from hetev.extraction.reading import cached_rules
from hetev.text.options import location
from hetev_core.errors import DataError

MOST_TERMS, LONGEST_TERM = 20_000, 1000


def load_rules(lexicons: list[Any], limits: tuple[str, ...]) -> tuple[tuple[tuple[str, str], ...], Rules]:
    """Also gives the terms, each as its class and its words."""
    paths = [location(each) for each in lexicons]
    Limits(limits)  # first, so that any error below is a lexicon's
    terms = tuple(term for path in paths for term in _read_terms(path))
    try:
        return terms, cached_rules(terms, limits)
    except DataError as error:
        raise DataError(f"{', '.join(paths)}: {error}") from None


def _read_terms(path: str) -> Iterator[tuple[str, str]]:
    reader, count = TableReader({"term": TEXT, "type": TEXT}, max_unreadable_percent=100), 0
    for batch in reader.batches(path):
        if (count := count + len(batch)) > MOST_TERMS:
            raise DataError(f"{path} has over {MOST_TERMS:,} terms, which is the limit.")
        for row in batch.to_pylist():
            if len(row["term"]) > LONGEST_TERM:
                raise DataError(f"{path} has a term of over {LONGEST_TERM:,} characters. Put one term in each row.")
            yield row["type"], row["term"]
    if reader.unreadable:
        fault = reader.unreadable[0]
        raise DataError(f"{path}, row {fault.row}: {fault.cause}. Each row has a term and its type.")
