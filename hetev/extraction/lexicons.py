"""The rules of `hetev extract`, with the user's own terms and limits."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from beam_jobs.tables import TableReader
from clinical_text.ami.biomarkers import Limits
from clinical_text.ami.rules import Rules
from hetev.extraction.reading import Terms, cached_rules
from hetev_core.errors import DataError
from hetev_core.tables import CODE, Reading

MOST_TERMS, LONGEST_TERM = 20_000, 1000
LEXICON_COLUMNS = {"term": CODE, "type": CODE}


def load_rules(
    paths: Sequence[str], limits: tuple[str, ...], troponin_unit: str | None, reading: Reading
) -> tuple[Terms, Rules]:
    """The lexicons' terms, and the rules that have them."""
    Limits(limits, troponin_unit)  # first, so that any error below is a lexicon's
    terms = tuple(term for path in paths for term in _read_terms(path, reading))
    try:
        return terms, cached_rules(terms, limits, troponin_unit)
    except DataError as error:
        raise DataError(f"{', '.join(paths)}: {error}") from None


def _read_terms(path: str, reading: Reading) -> Iterator[tuple[str, str]]:
    reader, count = TableReader(LEXICON_COLUMNS, structs.replace(reading, max_unreadable=100)), 0
    for batch in reader.batches(path):
        count += len(batch)
        if count > MOST_TERMS:
            raise DataError(f"{path} has over {MOST_TERMS:,} terms, which is the limit.")
        for row in batch.to_pylist():
            if len(row["term"]) > LONGEST_TERM:
                raise DataError(f"{path} has a term of over {LONGEST_TERM:,} characters. Put one term in each row.")
            yield row["type"], row["term"]
    if reader.unreadable:
        fault = reader.unreadable[0]
        raise DataError(f"{path}, row {fault.row}: {fault.cause}. Each row has a term and its type.")
