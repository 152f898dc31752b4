"""Sharing the notes of a large extraction among processes."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from beam_jobs.engine.threads import THREADS
from clinical_text.documents import Note
from hetev.extraction.reading import NoteReader, ReadBatch, cached_tagger, start_worker
from hetev_core.batching import by_size

_BATCH_CHARACTERS = 250_000
_BATCHES_WITHOUT_WORKERS = 8  # are read in about the time that workers take to start


def read_batches(reader: NoteReader, notes: Iterable[Note]) -> Iterator[ReadBatch]:
    """The notes as `reader` reads them, in their order."""
    batches = by_size(notes, lambda note: len(note.text), _BATCH_CHARACTERS)
    first = list(islice(batches, _BATCHES_WITHOUT_WORKERS + 1))
    cores_are_free = THREADS > 1 and (not reader.model or cached_tagger(reader.model).uses_one_core)
    if len(first) > _BATCHES_WITHOUT_WORKERS and cores_are_free:
        return _read_in_workers(reader, chain(first, batches))
    return map(reader, chain(first, batches))


def _read_in_workers(reader: NoteReader, batches: Iterator[list[Note]]) -> Iterator[ReadBatch]:
    # Forking is unsafe beside Arrow's threads, and multiprocessing's spawned workers would run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(THREADS, initializer=start_worker) as pool:
        waiting = deque(pool.submit(reader, batch) for batch in islice(batches, 2 * THREADS))
        for batch in batches:
            waiting.append(pool.submit(reader, batch))
            yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
