"""What a note says of each lab test: its values, and whether they are raised."""

from itertools import groupby

from clinical_text.ami import structure
from clinical_text.ami.biomarkers import ANALYTES, SCALES, Limits, is_above
from clinical_text.ami.lexicon import LAB
from clinical_text.ami.note import Note
from clinical_text.ami.passage import ABSENT, POSSIBLE, PRESENT, Match, Measurement, Mention, Sentence
from clinical_text.ami.tables import cells_below
from clinical_text.ami.values import find_unit, find_values, is_flagged, measurement

_LONGEST_ASIDE = 14  # tokens between a test's name, or one result, and the next result


def judge_results(note: Note, limits: Limits) -> None:
    """Gives each lab mention its analyte and values. One of this episode is Present if raised, and Absent if normal."""
    labs = [mention for mention in note.mentions if mention.type == LAB]
    unjudged = []
    unit = limits.troponin_unit
    for index, group in groupby(labs, lambda mention: mention.sentence):
        listed, sentence = list(group), note.sentences[index]
        for mention, following in zip(listed, [*listed[1:], None], strict=True):
            report = _Report(note, mention, following, limits, unit)
            if _family(mention.analyte) == "troponin" and mention.results and mention.results[0].unit == "ng/L":
                unit = limits.troponin_unit or "ng/L"  # a note keeps to one assay
            if mention.assertion != PRESENT or mention.cue == "result":
                continue
            raised = report.raised()
            if sentence.search("lab_generality") or (sentence.section == structure.COMMENT and not mention.results):
                mention.assertion = POSSIBLE
            elif raised is not None:
                mention.assertion, mention.cue = PRESENT if raised else ABSENT, "result"
            elif not mention.results and sentence.search("ruled_out"):
                mention.assertion = ABSENT
            elif mention.results or sentence.search("ordered"):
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


def _repeats(sentence: Sentence) -> list[tuple[Sentence, Match]]:
    """The results in a sentence that goes on with the test of the one before: "The repeat was 850"."""
    opening = sentence.match("next_result", 0)
    tail = opening and sentence.match("lab_tail", opening.end())
    return [(sentence, value) for value in find_values(sentence, *tail.span())] if tail else []


class _Report:
    """What a sentence says of one test. `troponin_unit` is the unit of a troponin that has none."""

    def __init__(
        self, note: Note, mention: Mention, following: Mention | None, limits: Limits, troponin_unit: str | None
    ) -> None:
        self.sentence = sentence = note.sentences[mention.sentence]
        self.mention, self.limits = mention, limits
        named = [(found, name) for name in ANALYTES if (found := sentence.search(name, mention.first, mention.last))]
        name, mention.analyte = min(named, key=lambda pair: (pair[0].start(), -pair[0].end()), default=(None, None))
        self.name_end = name.end() if name else mention.last
        self.end = self._end_of_report(following)
        self.references = sentence.all("reference", self.name_end, self.end)

        values = [(sentence, value) for value in self._values()]
        if not values:
            for cell in cells_below(note, mention):
                values += [(cell, value) for value in find_values(cell, 0, len(cell.codes))]
        if not following and mention.sentence + 1 < len(note.sentences):
            values += _repeats(note.sentences[mention.sentence + 1])
        self.flagged = any(is_flagged(*value) for value in values)
        results = [measurement(*value) for value in values]
        if len(values) > 1 and values[1][0].tokens.words[values[1][1].start() - 1].lower() == "from":
            results[:2] = results[1], results[0]
        unit = self._unit(results, troponin_unit) if results else None
        mention.results = [result._replace(unit=result.unit or unit) for result in results]
        self.limit = self._own_limit(values[0][0], unit) if results else None

    def _end_of_report(self, following: Mention | None) -> int:
        sentence, most = self.sentence, len(self.sentence.codes)
        if following and not sentence.match("bracketed_analyte", following.first - 1):
            most = following.first
        end = self.name_end
        while True:
            tail = sentence.match("lab_tail", end)
            end = min(tail.end() if tail else end, most)
            # The report may go on after an aside: "troponin was sent in triage and was 90".
            has_result = sentence.search("any_result", self.name_end, end)
            resumed = sentence.search(
                "later_result" if has_result else "first_result", end, min(end + _LONGEST_ASIDE, most)
            )
            if not resumed or sentence.search("other_measure", end - 1, resumed.end()):
                break
            if sentence.match("result_of_other_test", resumed.end()):
                break
            end = resumed.end()
        # In "troponin 0.01 and elevated D-dimer", the last words that could be about troponin are not.
        if sentence.match("word", end) and (other := sentence.search("next_finding", self.mention.last, end)):
            return other.start()
        return end

    def _values(self) -> list[Match]:
        if respective := self._respective_value():
            self.references = []
            return [respective]
        values = find_values(self.sentence, self.name_end, self.end)
        # "A normal troponin level of 5" has the words of a range.
        self.references = [
            found
            for found in self.references
            if not any(found.start() <= value.start() < found.end() for value in values)
        ]
        return values

    def _respective_value(self) -> Match | None:
        """In "CK and troponin were 300 and 2.1, respectively", the value as far from its list's end as the name is."""
        sentence = self.sentence
        close = sentence.search("respectively", self.name_end)
        verb = close and sentence.search("respective_verb", self.name_end, close.start())
        if not close or not verb or find_values(sentence, self.name_end, min(self.end, verb.start())):
            return None
        later_names = len(sentence.all("list_separator", self.name_end, verb.start()))
        values = find_values(sentence, verb.end(), close.start())
        return values[-1 - later_names] if later_names < len(values) else None

    def _unit(self, results: list[Measurement], troponin_unit: str | None) -> str | None:
        """That of the results that have none of their own."""
        unit = next((result.unit for result in results if result.unit), None)
        unit = unit or find_unit(self.sentence, self.name_end, self.end)
        if unit or _family(self.mention.analyte) != "troponin":
            return unit
        if self.limits.troponin_unit or results[0].value < 1:
            return self.limits.troponin_unit
        # Only assays in ng/L report whole numbers time after time.
        whole_series = len(results) > 1 and all(result.value.is_integer() for result in results)
        sensitive = self.sentence.search("sensitive_name", self.mention.first, self.end)
        return "ng/L" if whole_series or sensitive else troponin_unit

    def _own_limit(self, first_row: Sentence, unit: str | None) -> float | None:
        """The top of the note's reference range, in the unit of the results."""
        if self.references:
            limit = measurement(self.sentence, self.references[0])
        elif first_row is not self.sentence and (reference := first_row.search("reference")):
            limit = measurement(first_row, reference)
        else:
            return None
        own, other = SCALES.get(unit or ""), SCALES.get(limit.unit or "")
        return limit.value * (other[1] / own[1] if own and other else 1)

    def raised(self) -> bool | None:
        """By the note's own words, else its reference range, else the limits."""
        results, sentence = self.mention.results, self.sentence
        judged = [
            self.limits.exceeded(self.mention.analyte or "", result)
            if self.limit is None
            else is_above(result, self.limit)
            for result in results
        ]
        if self.flagged and self.mention.analyte != "ck":  # CK is starred when low, too
            judged.append(True)
        by_value = True if True in judged else False if False in judged else None
        words = [
            word
            for word in sentence.all("result_word", self.mention.first, self.end)
            if not any(found.start() <= word.start() < found.end() for found in self.references)
        ]
        if words:
            verdicts = [self._meaning(word, by_value) for word in words]
            # "Normal" may be said of the first result only.
            tripled = any(result.value > 3 * results[0].value for result in results)
            later = sentence.search("later_result", words[-1].end(), self.end + 2)
            is_later = later is not None and bool(find_values(sentence, later.end(), self.end))
            rose_later = by_value and (tripled or judged[0] is False or is_later)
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
