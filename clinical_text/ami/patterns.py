"""Patterns over words, compiled to regular expressions over text that has one character for each token.

Letter case, hyphens and line breaks vanish in that spelling, so no pattern has to allow for them.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from clinical_text.tokens import TOKEN
from hetev_core.errors import DataError

# Marks, numbers and words each have a range of characters, whose first stands for all that no pattern names.
MARK, NUMBER, YEAR, MASKED, WORD = "\u0100", "\u0400", "\u0401", "\u0500", "\u0501"
CUTTING = "\u0502"  # a word that no pattern names, and that ends as operations do
_OPERATION_ENDINGS = ("ectomy", "otomy", "plasty", "pexy", "rrhaphy", "desis")
_ANY_NUMBER, _ANY_WORD = f"[{NUMBER}-\u04ff]", f"[^{MARK}-\u03ff]"
_NUMBERS = frozenset(map(chr, range(ord(NUMBER), ord(MASKED))))
DASHES = "-‐‑‒–—−"
_SYNTAX = re.compile(r"""\(\?<?[=!]|[()|?*+^$#]|\{\d+(?:,\d+)?\}|<\w+>|_(?!\w)|'[^']+'|"[^"]+"|[^\s()|?*+{]+|\{""")
_OPTIONAL_LETTERS = re.compile(r"\[(\w+)\]")
_LARGEST_CACHE = 300_000


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).lower().replace("’", "'")


def _words(literal: str) -> list[str]:
    return [word for word in TOKEN.findall(_folded(literal)) if word not in DASHES]


class Alphabet(dict[str, str]):
    """From a token to its character, and from any run of tokens to theirs. A dash has none."""

    def __init__(self) -> None:
        self.named: dict[str, str] = {}
        ends = {MARK: NUMBER, NUMBER: MASKED, WORD: chr(sys.maxunicode)}
        self._unused = {kind: iter(range(ord(kind) + 2, ord(end))) for kind, end in ends.items()}

    def name(self, word: str) -> str:
        if word not in self.named:
            if not (code := next(self._unused[_kind(word)], None)):
                raise DataError("The lexicon names too many different numbers or marks. In a pattern, # is any number.")
            self.named[word] = chr(code)
        return self.named[word]

    def spell(self, text: str) -> str:
        # Splitting at spaces is ten times as quick as tokenizing, and cuts no token but MIMIC-III's mask.
        return "".join(map(self.__getitem__, TOKEN.findall(text) if "[**" in text else text.split()))

    def __missing__(self, run: str) -> str:
        if len(self) > _LARGEST_CACHE:
            self.clear()
        tokens = TOKEN.findall(run)
        # Most new runs are a known word and a mark.
        self[run] = codes = self._code(run) if tokens == [run] else "".join(map(self.__getitem__, tokens))
        return codes

    def _code(self, token: str) -> str:
        if token in DASHES:
            return ""
        if token[0] in "[_" and len(token) > 1:
            return MASKED
        if len(token) == 4 and token.isdecimal() and "1940" <= token < "2210":
            return YEAR
        word = _folded(token)
        return self.named.get(word) or (CUTTING if word.endswith(_OPERATION_ENDINGS) else _kind(token))


def _kind(token: str) -> str:
    return NUMBER if token[0].isdecimal() else WORD if token[0].isalpha() else MARK


@dataclass
class Pattern:
    source: str
    width: int = 1  # the most tokens that it matches
    needs: frozenset[str] | None = None  # every match holds one of these
    singles: frozenset[str] = frozenset()  # the one-word alternatives
    only_singles: bool = False
    firsts: frozenset[str] | None = None  # a match that is not empty starts with one of these
    may_be_empty: bool = False

    @cached_property
    def may_match(self) -> Callable[..., re.Match[str] | None]:
        return re.compile(_one_of(self.needs).source if self.needs else ".").search

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # One look at the first word saves trying each optional part at each position.
        guard = (
            f"(?={_one_of(self.firsts).source})" if self.firsts and not (self.may_be_empty or self.only_singles) else ""
        )
        return re.compile(guard + self.source)


def _union(sets: list[frozenset[str] | None]) -> frozenset[str] | None:
    """None stands for any word."""
    return None if None in sets else frozenset().union(*filter(None, sets))


def _one_of(codes: Iterable[str]) -> Pattern:
    codes = frozenset(codes)
    return Pattern(f"[{''.join(sorted(codes))}]", 1, codes, codes, only_singles=True, firsts=codes)


def _condition(source: str) -> Pattern:
    return Pattern(source, 0, firsts=frozenset(), may_be_empty=True)


def _either(options: list[Pattern], in_order: bool = False) -> Pattern:
    """The widest is tried first, so that the order in a file does not matter."""
    if len(options) == 1:
        return options[0]
    singles = frozenset().union(*(option.singles for option in options))
    if all(option.only_singles for option in options):
        return _one_of(singles)
    if not in_order:
        plain = [code for option in options if option.only_singles for code in option.singles]
        options = sorted((option for option in options if not option.only_singles), key=lambda option: -option.width)
        options += [_one_of(plain)] if plain else []
    return Pattern(
        f"(?:{'|'.join(option.source for option in options)})",
        max(option.width for option in options),
        _union([option.needs for option in options]),
        singles,
        firsts=_union([option.firsts for option in options]),
        may_be_empty=any(option.may_be_empty for option in options),
    )


class Compiler:
    """Compiles named patterns that refer to each other. `additions` are tried before a class's own alternatives."""

    def __init__(self, definitions: Mapping[str, str], additions: Mapping[str, list[str]]) -> None:
        self.definitions, self.additions = definitions, additions
        self.alphabet = Alphabet()
        self.patterns = {"year": _one_of(YEAR), "mask": _one_of(MASKED), "cutting": _one_of(CUTTING)}
        self._commonness = {YEAR: 1.0, MASKED: 1.0, CUTTING: 0.001}
        self._open: list[str] = []
        self._commonness |= dict.fromkeys(self.compile("common_words").singles, 0.05)

    def compile(self, name: str) -> Pattern:
        if name not in self.patterns:
            if name not in self.definitions:
                raise DataError(f"The lexicon has no class {name}. In a term, angle brackets name a class.")
            if name in self._open:
                raise DataError(f"The lexicon's class {name} contains itself.")
            self._open.append(name)
            added = sorted(map(self._added, self.additions.get(name, [])), key=lambda pattern: -pattern.width)
            own = self._parse(self.definitions[name])
            self.patterns[name] = _either([_either(added), own], in_order=True) if added else own
            self._open.pop()
        return self.patterns[name]

    def _added(self, term: str) -> Pattern:
        pattern = self._parse(term) if re.search(r"<\w+>", term) else self._phrase(term)
        if not pattern.needs:
            raise DataError(f"The lexicon's term {term!r} has no word that a match must hold.")
        return pattern

    def _parse(self, text: str) -> Pattern:
        pending = [")", *reversed(_SYNTAX.findall(text))]
        try:
            pattern = _either(self._options(pending))
        except IndexError:
            raise DataError(f"The lexicon's pattern {text!r} leaves a bracket open.") from None
        if pending:
            raise DataError(f"The lexicon's pattern {text!r} closes a bracket too many.")
        return pattern

    def _options(self, pending: list[str], behind: bool = False) -> list[Pattern]:
        """Reads up to the closing bracket."""
        options: list[list[Pattern]] = [[]]
        while (symbol := pending.pop()) != ")":
            if symbol == "|":
                options.append([])
            elif options[-1] and re.fullmatch(r"[?*+]|\{\d.*\}", symbol):
                options[-1].append(_repeated(options[-1].pop(), symbol))
            else:
                atom = self._atom(symbol, pending)
                options[-1].append(_one_of(atom.singles) if behind and atom.singles else atom)
        return [self._sequence(parts) for parts in options]

    def _atom(self, symbol: str, pending: list[str]) -> Pattern:
        if symbol == "(":
            return _either(self._options(pending))
        if symbol.startswith("(?"):
            # Python looks behind by a fixed width, so each alternative looks by itself, at one-word terms.
            looks = [f"{symbol}{option.source})" for option in self._options(pending, behind="<" in symbol)]
            return _condition(f"(?:{('' if '!' in symbol else '|').join(looks)})")
        if symbol in ("^", "$"):
            return _condition(symbol)
        if symbol in ("#", "_"):
            return Pattern(_ANY_NUMBER, firsts=_NUMBERS) if symbol == "#" else Pattern(_ANY_WORD)
        if re.fullmatch(r"<\w+>", symbol):
            return self.compile(symbol[1:-1])
        if symbol[0] in "'\"":
            return self._phrase(symbol[1:-1])
        spellings = {_OPTIONAL_LETTERS.sub(kept, symbol) for kept in ("", r"\1")}
        return _either([self._phrase(spelling) for spelling in sorted(spellings)])

    def _phrase(self, literal: str) -> Pattern:
        words = _words(literal)
        codes = list(map(self.alphabet.name, words))
        for code, word in zip(codes, words, strict=True):
            self._commonness.setdefault(code, len(word) ** -3.0)
        return self._sequence([_one_of(code) for code in codes])

    def _sequence(self, parts: list[Pattern]) -> Pattern:
        if len(parts) == 1:
            return parts[0]
        # Any part's words would do as a test for skipping a sentence. Long words are rare, and so skip the most.
        needs = [part.needs for part in parts if part.needs]
        rarest = min(needs, key=lambda codes: sum(map(self._commonness.__getitem__, codes)), default=None)
        optional = len(list(takewhile(lambda part: part.may_be_empty, parts)))
        return Pattern(
            "".join(part.source for part in parts),
            sum(part.width for part in parts),
            rarest,
            firsts=_union([part.firsts for part in parts[: optional + 1]]),
            may_be_empty=optional == len(parts),
        )


def _repeated(pattern: Pattern, symbol: str) -> Pattern:
    bounds = {"?": "0,1", "*": "0,4", "+": "1,4"}.get(symbol) or symbol[1:-1]  # bounded, to keep the search linear
    least, most = int(bounds.split(",")[0]), int(bounds.split(",")[-1])
    if not least <= most <= 50:
        raise DataError(f"A pattern of the lexicon repeats {symbol} times. Give the least, then the most, up to 50.")
    source = pattern.source if pattern.only_singles else f"(?:{pattern.source})"
    return Pattern(
        f"{source}{{{least},{most}}}",
        pattern.width * most,
        pattern.needs if least else None,
        firsts=pattern.firsts,
        may_be_empty=pattern.may_be_empty or not least,
    )
