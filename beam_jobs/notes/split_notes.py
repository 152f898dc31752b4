"""Joining the notes that a database has split over rows, each with the note's id and a line number."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from beam_jobs.notes.skipped import Skipped, checked_note
from clinical_text.documents import Note

_SHORTEST_FIXED_WIDTH = 200


class NoteLine(NamedTuple):
    number: int
    note: Note  # with only this line's text


def joined(
    stream: Iterable[Note | NoteLine | Skipped], read_again: Callable[[], Iterable[object]]
) -> Iterator[Note | Skipped]:
    """Lines may come in any order. They are counted in a pass of their own, so that no note waits once it is whole."""
    expected: Counter[str] | None = None
    waiting: dict[str, list[NoteLine]] = {}
    for found in stream:
        if not isinstance(found, NoteLine):
            yield found
            continue
        if expected is None:
            expected, width = _survey(read_again())
        doc_id = found.note.doc_id
        waiting.setdefault(doc_id, []).append(found)
        if len(waiting[doc_id]) == expected[doc_id]:
            for lines in _by_patient(waiting.pop(doc_id)):
                yield _whole_note(lines, width)


def _survey(stream: Iterable[object]) -> tuple[Counter[str], int | None]:
    """The number of lines of each note, and the width at which the database cut them, if it is fixed."""
    lines, lengths = Counter[str](), Counter[int]()
    for found in stream:
        if isinstance(found, NoteLine):
            lines[found.note.doc_id] += 1
            lengths[len(found.note.text)] += 1
    width, cuts = max(lengths), lines.total() - len(lines)
    is_no_chance = cuts > 2 or width >= _SHORTEST_FIXED_WIDTH
    return lines, width if is_no_chance and lengths[width] >= cuts else None


def _by_patient(lines: list[NoteLine]) -> list[list[NoteLine]]:
    """Two patients' notes may share an id. Otherwise only a note's first line need name its patient."""
    if len({line.note.subject_id for line in lines} - {None}) < 2:
        return [lines]
    ordered = sorted(lines, key=lambda line: line.note.subject_id or "")
    return [list(own) for _, own in groupby(ordered, lambda line: line.note.subject_id)]


def _whole_note(lines: list[NoteLine], width: int | None) -> Note | Skipped:
    ordered = sorted(lines, key=lambda line: line.number)
    distinct = dict.fromkeys((line.number, line.note.text) for line in ordered)  # An SQL join may repeat rows.
    parts = [text for _, text in distinct]
    pieces = [parts[0]]
    for before, part in pairwise(parts):
        runs_on = len(before) == width or before[-1:].isspace() or part[:1].isspace()
        pieces += [part] if runs_on else ["\n", part]
    known: dict[str, Any] = {
        name: next(filter(None, (getattr(line.note, name) for line in ordered)), None)
        for name in ("subject_id", "hadm_id", "time")
    }
    return checked_note(ordered[0].note._replace(text="".join(pieces), **known))
