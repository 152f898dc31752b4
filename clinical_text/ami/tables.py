"""Tables of results, in which a test's values stand on the lines below its name."""

import re
from collections.abc import Iterator

from clinical_text.ami.note import Note
from clinical_text.ami.passage import Mention, Sentence

_CELL = re.compile(r"[^\s|]+(?: [^\s|]+)*")
_MOST_ROWS = 12
_LONGEST_ROW = 200  # characters


def cells_below(note: Note, mention: Mention) -> Iterator[Sentence]:
    """The test's cell of each row under it: its column, or the whole row if the table is of that test alone."""
    text = note.text
    line_start = text.rfind("\n", max(mention.start - _LONGEST_ROW, 0), mention.start) + 1
    header, *rows = text[line_start : line_start + _MOST_ROWS * _LONGEST_ROW].split("\n")[:_MOST_ROWS]
    if len(header) > _LONGEST_ROW or mention.start - line_start > len(header):
        return
    titles = list(_CELL.finditer(header))
    column = sum(title.end() <= mention.start - line_start for title in titles)
    for row in rows:
        if row.strip() and not row.strip(" -=|:+_\r"):  # a rule under the header
            continue
        whole, cells = Sentence(note.lexicon, row, 0), _CELL.findall(row)
        if whole.match("table_titles", 0):
            continue
        if len(titles) > 1 and column < len(titles) and len(cells) in (len(titles), len(titles) + 1):
            cell = Sentence(note.lexicon, cells[column + len(cells) - len(titles)], 0)
            if cell.match("result_cell", 0):
                yield cell
                continue
        if column or not whole.match("result_row", 0):
            return
        yield whole
