"""A note's structure: its lines and sentences, and the kind of section that each stands in."""

import re
from collections.abc import Iterator
from itertools import pairwise

from clinical_text.ami.lexicon import Lexicon
from clinical_text.ami.passage import Sentence, back_to_present, pieces, respelled
from clinical_text.sections import find_sections
from clinical_text.sentences import find_sentences

# Each is also the class of the words that head it. A heading has the first kind that fits.
FAMILY_HISTORY, EXCLUDED, GENERAL, ADMISSION, PROBLEM_LIST, PAST_HISTORY, SECONDARY, FINAL = _LISTS = (
    "family_section",
    "excluded_section",
    "general_section",
    "admission_section",
    "problem_list_section",
    "past_section",
    "secondary_section",
    "final_section",
)
MEDICATIONS, ADVICE, COMMENT, PROCEDURES, RESULTS = _OTHERS = (
    "medication_section",
    "advice_section",
    "comment_section",
    "procedure_section",
    "results_section",
)
_DIAGNOSES = (FINAL, SECONDARY, ADMISSION)
_ONE_LINERS = (COMMENT, PROCEDURES)
_KINDS = (*_LISTS, *_OTHERS)

_LABEL = re.compile(r"[#*=\[ ]*+([^\W\d][^:\n,;]{0,64}?)[ *\]]*(?::(?!\d)| [-–—] |[.*=\]]*$)")
_LOST_LINE_BREAK = re.compile(r"\.(?<=[a-z]\.)(?=[A-Z][A-Za-z ]{2,30}:)")
# Some databases store each line break as two spaces. Those after a full stop prove nothing.
_SPACES_AFTER_WORD, _FEWEST_LINES = re.compile(r"  (?<=\w  )(?= {0,8}[A-Z])"), 4
_SPACES_BEFORE_LINE = re.compile(r"  (?! {0,40}(?:[<>(]|\d(?!\d?[.)] )))")  # not before a table's number
_DOT_LEADER = re.compile(r"\.\.\.\.+")  # from a form's question to its answer
_LINE_BREAK = re.compile(r"\n[ \t]*+(\S*)")
_WRAPPED_LINE = re.compile(r"\n(?<=[^\n]{45}[^.\n][^.\n]\n)[a-z]+ [a-z]+\b")  # it breaks off within a sentence
_OPEN_ENDING = re.compile(r"(?:[,(]|\b(?:of|the|and|or|with|to|an?|for|in|was|(?<![:?] )not?))[ \r]*$")
_BEFORE_NUMBER = re.compile(r" (?:of|to|at|was|than) ?\r?\n$")
_ITEM = re.compile(r"[-*•#]|\(?\d\d?[a-c]?[.):]")
_LONGEST_ITEM = 12  # tokens
_USUAL_WIDTH, _LONGEST_WRAPPED_LINE = 82, 130  # characters
_WRAP_WIDTHS = (44, 60)  # a line is full from the width of the note's longest, kept within these


def read_structure(lexicon: Lexicon, text: str) -> list[Sentence]:
    """The note's sentences, each with its section. A line that wrapping did not end is a sentence of its own."""
    text = _DOT_LEADER.sub(lambda dots: ":".ljust(len(dots[0])), text)
    if "\n" not in text and len(_SPACES_AFTER_WORD.findall(text)) >= _FEWEST_LINES:
        text = _SPACES_BEFORE_LINE.sub(" \n", text)
    sections = find_sections(text)
    titles = {section.start for section in sections if section.name}
    outline = _Outline(lexicon, text)
    spelled = respelled(text)
    sentences = []
    for start, end in _bounds(text, find_sentences(text, sections)):
        sentence = Sentence(lexicon, spelled[start:end], start)
        outline.place(sentence, is_title=start in titles)
        sentences.append(sentence)
    return sentences


def _bounds(text: str, sentences: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    breaks = sorted([*_ends_of_lines(text), *(found.end() for found in _LOST_LINE_BREAK.finditer(text))], reverse=True)
    for start, end in _rejoined(text, sentences):
        if not breaks or breaks[-1] >= end:
            yield from pieces(text, start, end)
            continue
        cuts = [start]
        while breaks and breaks[-1] < end:
            if (cut := breaks.pop()) > start:
                cuts.append(cut)
        for first, last in pairwise([*cuts, end]):
            yield from pieces(text, first, first + len(text[first:last].rstrip()))


def _rejoined(text: str, sentences: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A number that wrapping put at the start of a line is no item of a list."""
    joined: list[tuple[int, int]] = []
    for start, end in sentences:
        if joined and text[start].isdigit() and _BEFORE_NUMBER.search(text, start - 10, start):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _ends_of_lines(text: str) -> Iterator[int]:
    """Where a line starts because the writer ended the one before."""
    longest = max(map(len, text.split("\n")))
    is_wrapped = longest <= _USUAL_WIDTH or bool(_WRAPPED_LINE.search(text))
    width = min(max(longest, _WRAP_WIDTHS[0]), _WRAP_WIDTHS[1])
    line_start = 0
    for found in _LINE_BREAK.finditer(text):
        line, next_word = text[line_start : found.start()], found[1]
        line_start = found.start() + 1
        in_columns = "   " in line.strip() or "\t" in line or "|" in line
        is_full = is_wrapped and len(line) + 1 + len(next_word) > width and len(line) <= _LONGEST_WRAPPED_LINE
        runs_on = next_word.islower() and found.start(1) == line_start
        if next_word and (in_columns or not (is_full or runs_on or _OPEN_ENDING.search(line, len(line) - 10))):
            yield found.start(1)


class _Outline:
    """Follows the headings through a note."""

    def __init__(self, lexicon: Lexicon, text: str) -> None:
        self.lexicon, self.text = lexicon, text
        self.section: str | None = None
        self.run_in = False  # the heading shares its line with what it heads
        self.empty = False  # nothing has followed the heading yet
        self.is_problem = False  # the heading starts with #, as do the problems of a hospital course
        self.in_items = False  # the last line was an item of a list, with no full stop
        self.paragraphs = 0  # that have ended since
        self.end = 0  # of the last sentence

    def place(self, sentence: Sentence, is_title: bool) -> None:
        """Sets the section of the note's next sentence."""
        line_breaks = self.text.count("\n", self.end, sentence.start) if self.end else 2
        self.end = sentence.start + len(sentence.text)
        may_be_heading = line_breaks or is_title or ":" in sentence.text
        if not (self.section or may_be_heading):
            return
        label = _LABEL.match(sentence.text) if may_be_heading else None
        if not (label and self._take_heading(sentence, label, is_title, line_breaks)):
            if line_breaks > 1 and not self.empty:
                self.paragraphs += 1
            if self.section and self._leaves_section(sentence, line_breaks):
                self.section = None
            self.empty = False
        if self.section in (FAMILY_HISTORY, PAST_HISTORY, PROBLEM_LIST) and back_to_present(sentence, self.section):
            self.section = None
        sentence.section = self.section
        self.in_items = bool(_ITEM.match(sentence.text)) and not sentence.text.endswith(".")

    def _take_heading(self, sentence: Sentence, label: re.Match[str], is_title: bool, line_breaks: int) -> bool:
        heading = Sentence(self.lexicon, label[1], 0)
        has_colon, alone = label[0].endswith(":"), label.end() == len(sentence.text)
        leads_list = has_colon and alone and heading.search(PROBLEM_LIST)
        is_label = has_colon and not heading.search("clause_word")
        # A line of unknown words may be an item of a list, such as "Memory problems".
        is_likely = (
            alone
            and not label[0].endswith(".")
            and heading.match("likely_heading", 0)
            and (line_breaks > 1 or heading.search(PAST_HISTORY))
        )
        if not (is_title or is_label or leads_list or is_likely or heading.match("heading", 0)):
            return False
        if heading.match("subheading", 0) and (alone or self.section in (FINAL, SECONDARY)) and self.section:
            if self.section in (FINAL, SECONDARY):
                self.section = SECONDARY if heading.match("lesser_subheading", 0) else FINAL
            return True
        if self.empty and self.section in _LISTS and alone and heading.match("column_titles", 0):
            return True
        kind = next((name for name in _KINDS if heading.search(name)), None)
        # A label such as "CABG: none" is an item of the section, unless it starts a paragraph.
        is_item = has_colon and not is_title and not heading.match("heading", 0)
        if is_item and not kind and (self.empty or line_breaks < (1 if self.run_in else 2)):
            return False
        self.section, self.run_in, self.empty, self.paragraphs = kind, not alone, alone, 0
        self.is_problem = sentence.text.startswith("#")
        return True

    def _leaves_section(self, sentence: Sentence, line_breaks: int) -> bool:
        """Writers often go back to their story under no heading."""
        if self.is_problem and sentence.text.startswith("#"):
            return True
        if self.empty or _ITEM.match(sentence.text):
            return False
        if self.run_in and line_breaks > (0 if self.section in _ONE_LINERS else 1):
            return True
        if line_breaks and self.section in _LISTS:
            after_items = self.in_items and sentence.text.endswith(".") and self.text[sentence.start - 1] == "\n"
            if after_items or (sentence.match("report_opening", 0) and not sentence.search("dated")):
                return True
        if self.section in (ADVICE, FAMILY_HISTORY) and not self.run_in:
            return self.section == FAMILY_HISTORY and line_breaks > 1 and not sentence.search("family_before")
        if self.run_in and not line_breaks:
            return self.section in _LISTS and bool(sentence.match("story_opening", 0))
        moved_on = self.run_in or self.paragraphs > 0
        if moved_on and self.section in _DIAGNOSES and self._is_prose(sentence):
            return True
        if moved_on:
            return bool(sentence.search("story_word"))
        return self.section in _DIAGNOSES and bool(line_breaks and sentence.match("story_opening", 0))

    def _is_prose(self, sentence: Sentence) -> bool:
        """An item of a list is short and has no full stop, or has its line to itself."""
        line_goes_on = not self.text.startswith(("\n", "\r", " \n"), self.end) and self.end < len(self.text)
        return sentence.text.endswith(".") and (line_goes_on or len(sentence.codes) > _LONGEST_ITEM)
