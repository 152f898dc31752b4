"""Quotation marks in delimited text: where a block may be cut, and telling a stray mark from a cell of many lines."""

import csv
import re
from collections.abc import Iterator

_LINES_LOOKED_AT = 20
_LINE_END = re.compile(rb"\r\n?|\n")
_REST_OF_LINE = re.compile(rb"[^\r\n]*")


class StrayQuote(Exception):
    """A quotation mark opens a cell that takes in the rows below it. Only the reader knows the row's number."""

    def __init__(self, data: bytes, start: int, delimiter: str, effect: str) -> None:
        lines_in_cells = sum(_line_ends(data, *cell) for cell in _cells_of_many_lines(data, start, delimiter))
        self.position = _line_ends(data, 0, start) - lines_in_cells  # of the row in its block
        self.effect = effect


def open_quote(data: bytes, end: int, delimiter: str) -> int | None:
    """Where the quoted cell that is still open at `end` starts.

    An odd run of quotes within a cell either closes it or is plain text, so nothing before such a run matters.
    """
    cell_starts, openings = f"{delimiter}\r\n".encode(), []
    while (last := data.rfind(b'"', 0, end)) >= 0:
        end = last
        while end and data[end - 1] == ord('"'):
            end -= 1
        if (last - end) % 2 == 0:
            if end and data[end - 1] not in cell_starts:
                break
            openings.append(end)
    return openings[0] if len(openings) % 2 else None


def check_closed(data: bytes, end: int, delimiter: str, width: int) -> None:
    """Raises StrayQuote if data[:end] ends within a quoted cell."""
    if (start := open_quote(data, end, delimiter)) is not None:
        check_quotes(data, start, delimiter, width)
        raise StrayQuote(data, start, delimiter, "is never closed: the file ends inside quotation marks")


def check_quotes(data: bytes, end: int, delimiter: str, width: int) -> None:
    """Raises StrayQuote if a quoted cell of data[:end] is really a run of rows."""
    cell_ends = f"{delimiter}\r\n \t".encode()
    for start, stop in _cells_of_many_lines(data, end, delimiter):
        closed_within_a_cell = stop < end and data[stop] not in cell_ends
        if closed_within_a_cell or _holds_rows(data, start, stop, delimiter, width):
            lines = _line_ends(data, start, stop)
            below = "the line" if lines == 1 else f"the {lines:,} lines"
            raise StrayQuote(data, start, delimiter, f"would swallow {below} below it")


def _cells_of_many_lines(data: bytes, end: int, delimiter: str) -> Iterator[tuple[int, int]]:
    """The span of each, with its quotation marks."""
    quotes_within_a_cell = rf'(?<=[^{re.escape(delimiter)}\r\n])"++'
    cell_of_one_line = r'"(?:[^"\r\n]++|"")*+"'
    pattern = re.compile(rf'(?:[^"]++|{quotes_within_a_cell}|{cell_of_one_line})*+("(?:[^"]++|"")*+")'.encode())
    position = 0
    while match := pattern.match(data, position, end):
        yield match.span(1)
        position = match.end()


def _holds_rows(data: bytes, start: int, stop: int, delimiter: str, width: int) -> bool:
    """Whether most of the cell's lines, without the opening mark, are rows like the one that it starts in."""
    line_end = _REST_OF_LINE.match(data, stop).end()  # type: ignore[union-attr]
    last_line = data[_line_start(data, start, stop) : line_end]
    if last_line.count(delimiter.encode()) < width - 1:
        return False  # The quick way out for real notes.
    before = data[_line_start(data, 0, start) : start]
    own_row = _split(before + _REST_OF_LINE.match(data, start + 1)[0], delimiter)  # type: ignore[index]
    if len(own_row) < max(width, 2):
        return False
    own_column = len(_split(before + b"x", delimiter)) - 1

    def is_like_own_row(line: bytes) -> bool:
        cells = _split(line, delimiter)
        if len(cells) != width:
            return False
        if cells[-1].startswith(" ") and not own_row[1].startswith(" ") and delimiter in ",;":
            return False  # prose
        pairs = [(own_row[column], cells[column]) for column in range(width) if column != own_column]
        return _mostly([_shape(own) == _shape(cell) for own, cell in pairs if own and cell])

    lines = _LINE_END.split(data[start:line_end], _LINES_LOOKED_AT + 1)[1 : _LINES_LOOKED_AT + 1]
    lines = [line for line in lines if line.strip()]
    wide_enough = _mostly([line.count(delimiter.encode()) >= width - 1 for line in lines])
    return wide_enough and _mostly([is_like_own_row(line) for line in lines])


def _shape(cell: str) -> tuple[bool, bool]:
    """Enough to tell an id or a number from a word, and from a sentence."""
    return any(map(str.isdigit, cell)), bool(re.search(r"[^\W\d] +\w|\w +[^\W\d]{3}", cell))


def _mostly(answers: list[bool]) -> bool:
    return 2 * sum(answers) > len(answers)


def _split(line: bytes, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.decode(errors="replace")], delimiter=delimiter), [])
    except csv.Error:  # a cell over the module's limit
        return line.decode(errors="replace").split(delimiter)


def _line_start(data: bytes, start: int, position: int) -> int:
    after_feed = max(data.rfind(b"\n", start, position) + 1, start)
    return max(data.rfind(b"\r", after_feed, position) + 1, after_feed)


def _line_ends(data: bytes, start: int, stop: int) -> int:
    return data.count(b"\n", start, stop) + data.count(b"\r", start, stop) - data.count(b"\r\n", start, stop)
