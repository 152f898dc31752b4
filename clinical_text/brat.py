"""brat standoff: NAME.txt with NAME.ann beside it. docs/taggers.md states the rules for irregular spans."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from clinical_text.documents import Document, Span
from clinical_text.files import read_text
from hetev_core.errors import DataError
from hetev_core.tables import Reading

DISCONTINUOUS = "discontinuous spans became one span for each fragment"
REALIGNED = "spans had offsets that skip carriage returns or a byte-order mark, and were moved"
REPEATED = "repeated spans were read once"
UNANNOTATED = "texts have no .ann file, and were left out"

_SPAN_LINE = re.compile(r"(T\w*)\t(\S[^\t]*?) (\d+ \d+(?:;\d+ \d+)*)(?:\t([^\t]*).*)?")
_ASSERTION_LINE = re.compile(r"[AM]\w*\tAssertion (\w+) (\S+)\s*")
_EVENT_LINE = re.compile(r"(E\w*)\t[^\s:]+:(T\w*).*")
_LINE_OF_TEXT = re.compile(r"\S(?:[^\r\n]*\S)?")


def read_brat(folder: Path, counts: Counter[str] | None = None, reading: Reading | None = None) -> list[Document]:
    """Every annotated text below a folder. `counts` gains the irregular spans, by the rule that each followed."""
    counts = Counter() if counts is None else counts
    reading = reading or Reading()
    files = [file for file in sorted(folder.rglob("*")) if not file.name.startswith(".") and file.is_file()]
    texts = {file.with_suffix(""): file for file in files if file.suffix.lower() == ".txt"}
    annotations = [file for file in files if file.suffix.lower() == ".ann"]
    stems = Counter(file.stem for file in annotations)
    documents = []
    for file in annotations:
        name = file.with_suffix("")
        if name not in texts:
            raise DataError(f"{file} has no {name.name}.txt beside it.")
        text = read_text(texts.pop(name), reading)
        doc_id = unquote(file.stem) if stems[file.stem] == 1 else name.relative_to(folder).as_posix()
        documents.append(Document(doc_id, text, parse_ann(read_text(file, reading), text, str(file), counts)))
    counts.update([UNANNOTATED] * len(texts))
    return documents


def parse_ann(content: str, text: str, name: str, counts: Counter[str]) -> list[Span]:
    """The spans of an .ann file, in order. Relations, notes and attributes other than Assertion are not read."""
    marked, assertions, triggers = [], {}, {}
    for number, line in enumerate(re.split(r"\r?\n", content.removeprefix("\ufeff")), 1):
        if match := _SPAN_LINE.fullmatch(line):
            fragments = [tuple(map(int, fragment.split())) for fragment in match[3].split(";")]
            marked.append((number, match[1], match[2], fragments, match[4]))
        elif match := _ASSERTION_LINE.fullmatch(line):
            assertions[match[1]] = match[2]
        elif match := _EVENT_LINE.fullmatch(line):
            triggers[match[1]] = match[2]
        elif line.startswith("T"):
            raise DataError(f"{name}, line {number}: a span is T1, a tab, the type, start and end, a tab and the text.")
    assertions = {triggers.get(target, target): value for target, value in assertions.items()}

    def misfits(move: Callable[[int], int]) -> list[int]:
        return [
            number
            for number, _, _, fragments, quoted in marked
            if not all(move(start) < move(end) <= len(text) for start, end in fragments)
            or (quoted and _bare(quoted) != _bare("".join(text[move(start) : move(end)] for start, end in fragments)))
        ]

    move = _skipping(text, None)
    if misfits(move):
        move = min((_skipping(text, unseen) for unseen in _UNSEEN), key=lambda move: len(misfits(move)))
    if lines := misfits(move):
        fragments, quoted = next(mark[3:] for mark in marked if mark[0] == lines[0])
        advice = _where_it_stands(quoted or "", text, fragments[0][0])
        raise DataError(f"{name}, line {lines[0]}: the offsets do not point at the quoted text. {advice}")
    spans: dict[tuple[int, int, str], Span] = {}
    for _, span_id, kind, fragments, _ in marked:
        moved = [(move(start), move(end)) for start, end in fragments]
        pieces = _joined(sorted(moved), text)
        if moved != fragments:
            counts[REALIGNED] += 1
        if len(pieces) > 1:
            counts[DISCONTINUOUS] += 1
        for start, end in pieces:
            if (start, end, kind) in spans:
                counts[REPEATED] += 1
            spans.setdefault((start, end, kind), Span(start, end, kind, assertions.get(span_id)))
    return [spans[key] for key in sorted(spans)]


def format_ann(text: str, spans: Iterable[Span]) -> str:
    """A span over several lines is written as one fragment for each, as brat does, and reads back as one."""
    lines = []
    for number, span in enumerate(spans, 1):
        fragments = list(_LINE_OF_TEXT.finditer(text, span.start, span.end))
        offsets = ";".join(f"{fragment.start()} {fragment.end()}" for fragment in fragments)
        quoted = " ".join(fragment[0] for fragment in fragments).replace("\t", " ")
        kind = span.type.replace(" ", "_")  # brat itself allows no space
        lines.append(f"T{number}\t{kind} {offsets}\t{quoted}\n")
        if span.assertion:
            lines.append(f"A{number}\tAssertion T{number} {span.assertion}\n")
    return "".join(lines)


def write_brat(folder: Path, document: Document) -> Path:
    """Writes the .txt and the .ann, and returns the latter. An id that is no safe file name is percent-encoded."""
    name = re.sub(r"^\.|[^\w .#+=@-]", lambda match: "".join(f"%{b:02X}" for b in match[0].encode()), document.doc_id)
    (folder / f"{name}.txt").write_bytes(document.text.encode())
    (folder / f"{name}.ann").write_bytes(format_ann(document.text, document.spans).encode())
    return folder / f"{name}.ann"


_UNSEEN = (None, r"\r(?=\n)", r"^\ufeff", r"^\ufeff|\r(?=\n)")
"""Characters that the program which wrote the offsets may not have counted."""


def _skipping(text: str, unseen: str | None) -> Callable[[int], int]:
    """From an offset that skips those characters to the true one."""
    skipped = [match.start() - before for before, match in enumerate(re.finditer(unseen, text))] if unseen else []
    skipped = [-1 if at == 0 and text.startswith("\ufeff") else at for at in skipped]
    return lambda offset: offset + bisect_left(skipped, offset)


def _joined(fragments: list[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    """Fragments with only white space between them are one, and none starts or ends with white space."""
    pieces: list[tuple[int, int]] = []
    for start, end in fragments:
        if stripped := text[start:end].strip():
            start = text.index(stripped, start)
            end = start + len(stripped)
            if pieces and not text[pieces[-1][1] : start].strip():
                start, end = pieces[-1][0], max(end, pieces.pop()[1])
            pieces.append((start, end))
    return pieces


def _where_it_stands(quoted: str, text: str, near: int) -> str:
    """For whoever edits an .ann file by hand."""
    found = re.finditer(r"\s+".join(map(re.escape, quoted.split())), text) if quoted.strip() else ()
    nearest = min(found, key=lambda match: abs(match.start() - near), default=None)
    return f"It stands at {nearest.start()} {nearest.end()}." if nearest else "Was the .txt edited?"


def _bare(text: str) -> str:
    return "".join(text.split())
