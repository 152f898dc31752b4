"""Lab results: their values, whether they are raised, and how they move."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import groupby

from clinical_text.ami.lexicon import LAB, plain_name
from clinical_text.ami.passage import ABSENT, POSSIBLE, PRESENT, Match, Measurement, Mention, Sentence, number
from hetev_core.errors import DataError

ANALYTES = ("troponin_t", "troponin_i", "troponin", "ck_mb", "ck", "myoglobin", "cardiac_markers")
SPECIFIC = {"troponin_t", "troponin_i", "troponin", "ck_mb", "cardiac_markers"}
"""Those that count towards the criterion."""

_UNITS = {"ng_per_ml": "ng/mL", "ng_per_l": "ng/L", "u_per_l": "U/L"}
_SCALES = {"ng/mL": ("ng/mL", 1), "ng/L": ("ng/mL", 1e-3), "U/L": ("U/L", 1)}
_TROPONIN_UNITS = {"ng/ml": "ng/mL", "ug/l": "ng/mL", "µg/l": "ng/mL", "ng/l": "ng/L", "pg/ml": "ng/L"}
_BARE = "bare"
_CHANGE = 1.2  # The Universal Definition's working test of a rise or fall is a change of over 20%.


class Limits:
    """Upper limits of normal.

    Args:
        changes: Each reads like `troponin T=14 ng/L`.
        troponin_unit: `ng/mL` or `ng/L`, the unit of a troponin that a note gives without one.
    """

    def __init__(self, changes: Iterable[str] = (), troponin_unit: str | None = None) -> None:
        self.troponin_unit = _TROPONIN_UNITS.get(troponin_unit.strip().lower()) if troponin_unit else None
        if troponin_unit and not self.troponin_unit:
            raise DataError(f"The unit of a bare troponin should be ng/mL or ng/L, not {troponin_unit!r}.")
        self.table = tomllib.loads(files(__package__).joinpath("limits.toml").read_text("utf-8"))
        names, units = {plain_name(name): name for name in self.table}, {unit.lower(): unit for unit in _SCALES}
        for change in changes:
            parts = re.fullmatch(r"([^=]+)=\s*(\d*\.?\d+)\s*(\S+)\s*", change)
            if not parts or plain_name(parts[1]) not in names or parts[3].lower() not in units:
                raise DataError(
                    f"The limit {change!r} should read like 'troponin T=14 ng/L'. The tests are "
                    f"{', '.join(self.table)}, and the units {', '.join(_SCALES)}."
                )
            analyte = names[plain_name(parts[1])]
            unit, scale = _SCALES[units[parts[3].lower()]]
            for name in ("troponin_t", "troponin_i", analyte) if analyte == "troponin" else (analyte,):
                self.table[name] = {**self.table[name], unit: float(parts[2]) * scale}
                self.table[name].pop(_BARE, None)

    def exceeded(self, analyte: str, result: Measurement) -> bool | None:
        limits = self.table.get(analyte, {})
        if result.unit is None:
            return _above(result, limits.get(_BARE) or next(iter(limits.values()), None))
        unit, scale = _SCALES.get(result.unit, (None, 1))
        return _above(result, limits[unit] / scale if unit in limits else None)


def _above(result: Measurement, limit: float | None) -> bool | None:
    if result.comparison == "<":  # below what the assay detects
        return False
    if limit is None or (result.comparison == ">" and result.value < limit):
        return None
    return result.comparison == ">" or result.value > limit * (1 + 1e-9)


def judge_results(sentences: Sequence[Sentence], mentions: Sequence[Mention], limits: Limits) -> None:
    """Gives each lab mention its analyte and values. One of this episode is Present if raised, and Absent if normal."""
    labs = [mention for mention in mentions if mention.type == LAB]
    unjudged = []
    for index, group in groupby(labs, lambda mention: mention.sentence):
        listed = list(group)
        for mention, following in zip(listed, [*listed[1:], None], strict=True):
            report = _Report(sentences[index], mention, following, limits)
            if mention.assertion != PRESENT:
                continue
            raised = report.raised()
            if raised is not None:
                mention.assertion, mention.cue = PRESENT if raised else ABSENT, "result"
            elif not mention.results and sentences[index].search("ruled_out"):
                mention.assertion = ABSENT
            elif mention.results or sentences[index].search("ordered"):
                mention.assertion = POSSIBLE
            else:
                unjudged.append(mention)
    # A test that is only named has the result that the note gives for it elsewhere.
    judged = {(_family(mention.analyte), mention.assertion) for mention in labs if mention.cue == "result"}
    for mention in unjudged:
        family = _family(mention.analyte)
        found = {assertion for other, assertion in judged if family in (other, "cardiac_markers")}
        mention.assertion = PRESENT if PRESENT in found else ABSENT if found else POSSIBLE


def _family(analyte: str | None) -> str | None:
    return "troponin" if analyte and analyte.startswith("troponin") else analyte


class _Report:
    """What a sentence says of one test."""

    def __init__(self, sentence: Sentence, mention: Mention, following: Mention | None, limits: Limits) -> None:
        self.sentence, self.mention, self.limits = sentence, mention, limits
        named = [(found, name) for name in ANALYTES if (found := sentence.search(name, mention.first, mention.last))]
        name, mention.analyte = min(named, key=lambda pair: (pair[0].start(), -pair[0].end()), default=(None, None))
        self.name_end = name.end() if name else mention.last
        tail = sentence.match("lab_tail", self.name_end)
        self.end = tail.end() if tail else self.name_end
        if following and not sentence.match("bracketed_analyte", following.first - 1):
            self.end = min(self.end, following.first)
        # In "troponin 0.01 and elevated D-dimer", the last words that could be about troponin are not.
        if sentence.match("word", self.end) and (other := sentence.search("next_finding", mention.last, self.end)):
            self.end = other.start()
        self.limit: float | None = None
        self.starred = False
        self.references = sentence.all("reference", self.name_end, self.end)
        self._read_values()

    def _read_values(self) -> None:
        sentence = self.sentence
        values = self._values(self.name_end, self.end)
        if respective := self._respective_value():
            values, self.references = [respective], []
        # "A normal troponin level of 5" has the words of a range, and "(0-14)" is a range only after a value.
        self.references = [found for found in self.references if values and found.start() >= values[0].end()]
        results = [self._measurement(value) for value in values]
        unit = next((result.unit for result in results if result.unit), None)
        if not unit and values and (trailing := sentence.search("lab_unit", self.name_end, self.end)):
            unit = self._unit(trailing)
        if not unit and _family(self.mention.analyte) == "troponin":
            unit = self.limits.troponin_unit
        if not unit and results and results[0].value >= 1 and self._is_sensitive_troponin():
            unit = "ng/L"
        self.starred = any("*" in sentence.tokens.words[value.start() : value.end()] for value in values)
        if len(values) > 1 and sentence.tokens.words[values[1].start() - 1].lower() == "from":
            results[:2] = results[1], results[0]
        self.mention.results = [result._replace(unit=result.unit or unit) for result in results]
        if self.references:
            limit = self._measurement(self.references[0])
            own, other = _SCALES.get(unit or ""), _SCALES.get(limit.unit or "")
            self.limit = limit.value * (other[1] / own[1] if own and other else 1)

    def _values(self, first: int, end: int) -> list[Match]:
        in_range = {at for found in self.sentence.all("reference", first, end) for at in range(*found.span())}
        found = [value for value in self.sentence.all("result", first) if value.end() <= end]
        values = [value for value in found if value.end() - 1 not in in_range] or found[:1]
        # A later number that runs on into unknown words is something else: "troponin 0.5, 2 units of blood".
        return [
            value
            for value in values
            if value is values[0] or value.end() < end or not self.sentence.match("word", end) or self._has_unit(value)
        ]

    def _respective_value(self) -> Match | None:
        """In "CK and troponin were 300 and 2.1, respectively", the value as far from its list's end as the name is."""
        sentence = self.sentence
        close = sentence.search("respectively", self.name_end)
        verb = close and sentence.search("respective_verb", self.name_end, close.start())
        if not close or not verb or self._values(self.name_end, min(self.end, verb.start())):
            return None
        later_names = len(sentence.all("list_separator", self.name_end, verb.start()))
        values = self._values(verb.end(), close.start())
        return values[-1 - later_names] if later_names < len(values) else None

    def _has_unit(self, value: Match) -> bool:
        return bool(self.sentence.search("lab_unit", *value.span()))

    def _is_sensitive_troponin(self) -> bool:
        sensitive = self.sentence.search("sensitive_name", self.mention.first, self.name_end)
        return bool(sensitive) and _family(self.mention.analyte) == "troponin"

    def _measurement(self, found: Match) -> Measurement:
        sentence, span = self.sentence, found.span()
        value = number(sentence.tokens.words[sentence.all("number", *span)[-1].start()])
        comparison = "<" if sentence.search("below", *span) else ">" if sentence.search("comparison", *span) else None
        unit = sentence.search("lab_unit", *span)
        return Measurement(value, unit and self._unit(unit), comparison)

    def _unit(self, found: Match) -> str:
        known = (unit for name, unit in _UNITS.items() if self.sentence.match(name, found.start()))
        return next(known, "".join(self.sentence.tokens.words[found.start() : found.end()]))

    def raised(self) -> bool | None:
        """By the note's own words, else its reference range, else the limits."""
        results, sentence = self.mention.results, self.sentence
        judged = [
            self.limits.exceeded(self.mention.analyte or "", result)
            if self.limit is None
            else _above(result, self.limit)
            for result in results
        ]
        if self.starred and self.mention.analyte != "ck":  # CK is starred when low, too
            judged.append(True)
        by_value = True if True in judged else False if False in judged else None
        words = [
            word
            for word in sentence.all("result_word", self.mention.first, self.end)
            if not any(found.start() <= word.start() < found.end() for found in self.references)
        ]
        if words:
            verdicts = [self._meaning(word, by_value) for word in words]
            rose_later = len(results) > 1 and judged[0] is False and by_value
            return True if True in verdicts or rose_later else False if False in verdicts else by_value
        if self.limit is not None:
            return by_value
        shared = self._shared_word()
        by_shared = self._meaning(shared, by_value) if shared else None
        adjacent = shared and 0 <= self.mention.first - shared.end() <= 4
        # The word for a list may not be meant for a member whose own value speaks against it.
        if by_value is None or (by_shared is not None and (adjacent or not by_shared)):
            return by_shared
        return by_value

    def _meaning(self, word: Match, by_value: bool | None) -> bool | None:
        sentence, at = self.sentence, word.start()
        denied = any(sentence.match("lab_denial", back) for back in range(max(at - 6, 0), at) if self._denies(back, at))
        if sentence.match("normal", at):
            return None if denied else False
        if sentence.match("increased", at) and self.mention.results and sentence.match("towards", word.end()):
            return by_value
        if sentence.match("raised", at) or sentence.match("increased", at):
            return not denied
        return None

    def _denies(self, first: int, at: int) -> bool:
        denial = self.sentence.match("lab_denial", first)
        return denial is not None and denial.end() in (at, self.mention.first)

    def _shared_word(self) -> Match | None:
        sentence, mention = self.sentence, self.mention
        after = sentence.search("shared_result_after", self.name_end)
        if after and not sentence.search("lab_clause_end", self.name_end, after.start()):
            nearby = after.start() - self.end <= 3 and not mention.results
            if nearby or sentence.match("plural", after.start()):
                return sentence.search("result_word", *after.span())
        before = sentence.all("shared_result_before", mention.first - 14, mention.first)
        if before and not sentence.search("lab_clause_end", before[-1].end(), mention.first):
            gap = sentence.tokens.words[before[-1].end() : mention.first]
            if ")" in gap:  # the word was in another test's brackets
                return None
            if len(gap) <= 3 or (not mention.results and gap[-1].lower() in ("and", "or", ",", "(", "including")):
                return sentence.search("result_word", *before[-1].span())
        return None


def trend(series: Iterable[Sequence[Measurement]]) -> str:
    """`rise`, `fall`, `rise and fall` or `flat`, over each analyte's values in order. Empty without two values."""
    moves: set[str] = set()
    for results in series:
        scaled = [(*_SCALES.get(result.unit or "", (None, 1)), result.value) for result in results]
        values = [value * scale for unit, scale, value in scaled if unit == scaled[0][0]]
        lowest = highest = values[0] if values else 0
        for value in values[1:]:
            moves.add("flat")
            moves.update(["rise"] * (value > lowest * _CHANGE) + ["fall"] * (value < highest * (2 - _CHANGE)))
            lowest, highest = min(lowest, value), max(highest, value)
    return " and ".join(move for move in ("rise", "fall") if move in moves) or "".join(moves)
