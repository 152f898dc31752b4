"""Records that give the outcome away, and so never become events. One set of rules holds for every source."""

import re
from collections.abc import Iterator, Sequence

from tfrecords_spec.coded import Mask, Text

CODE_STATUS = "code status or end-of-life care"
DISCHARGE = "death, discharge or billing record"
RULES = (CODE_STATUS, DISCHARGE)


def _any_word(*words: str) -> str:
    """Matches the words however they are spaced, and also between underscores, which `\\b` would not."""
    return rf"(^|[^a-z])({'|'.join(words).replace(' ', '[ _-]?')})([^a-z]|$)"


def _mimic_items(*items: int) -> str:
    """As hetev and the MEDS conversions of MIMIC spell an item."""
    return rf"^(LAB|CHART|DATETIME|OUTPUT|PROCEDURE\w*|MIMIC\w*)/+(\w+/+)?({'|'.join(map(str, items))})(/|$)"


_END_OF_LIFE = _any_word(
    *("cmo", "dnr", "dni", "dnar", "dnacpr", "do not (attempt )?(resuscitat(e|ion)|intubate)", "code status"),
    *("comfort (measures?|care)", "hospice", "end of life", "palliative (care|consult\\w*)"),
    *("withdrawal of (care|support|treatment)", "brain death", "organ (bank|donation)", "morgue", "deceased"),
)
_END_OF_LIFE_ITEMS = _mimic_items(
    *(128, 223758, 228687, 229784),  # code status
    *(225819, 226532, 228130),  # brain death, organ bank notified
    *(225419, 225420),  # hospice
    *(229150, 229151, 229152, 229153, 229154, 229155),  # palliative care plan
)

_END_OF_LIFE_DIAGNOSES = r"^BILLED//.*ICD\w*//(V66\.?7|V49\.?86|Z51\.?5|Z66)$"  # palliative care, do not resuscitate

DEATH_CODES = r"^(MEDS_DEATH|SNOMED/419620001|DEATH)(/|$)"
_DISCHARGE_CODES = "|".join(
    [
        DEATH_CODES,
        r"^((hospital|icu|unit|ed)[ _]?)?discharged?(/|$)|^TRANSFER_TO/+discharge",
        _any_word("discharged? (location|disposition|destination|status|date|time|to)", "hospital expire flag"),
        _mimic_items(226144, 226516, 226518, 227089, 227943, 228689, 229416, 229638),
    ]
)
BILLING_CODES = (
    r"^((DIAGNOSIS|PROCEDURE)/+|MIMIC\w*_)?(ICD[ _-]?(9|10|11)?[ _-]?(CM|PCS|Proc)?|CPT4?|HCPCS|(MS-?|APR-?)?DRG)[/:]"
    r"|^(DRG|HCPCS)$"
)
"""They are assigned after discharge, whatever time they carry."""

_DEATH_VALUES = r"^(died|dead|expired|dead/expired)$"
_UNTIMED_OUTCOMES = _any_word(
    *("discharg\\w*", "disposition", "death", "died", "dead", "dod", "expire\\w*", "alive", "mortality", "surviv\\w*"),
    *("vital status", "outcome", "label", "readmi\\w*", "length of stay", "los"),
)


def code_pattern(codes: Sequence[str]) -> str:
    """Matches each code, and the longer ones that continue with //. A final * stands for any ending."""
    patterns = [re.escape(code[:-1]) if code.endswith("*") else f"{re.escape(code)}(//|$)" for code in codes]
    return f"^({'|'.join(patterns)})"


def giveaways(
    code: Text, categories: Sequence[Text], untimed: Mask | None = None, keep_codes: Sequence[str] = ()
) -> Iterator[tuple[str, Mask]]:
    """Each rule, with the rows that it drops. The user vouches for `keep_codes`."""
    end_of_life = code.matches(f"{_END_OF_LIFE}|{_END_OF_LIFE_ITEMS}|{_END_OF_LIFE_DIAGNOSES}")
    discharge = code.matches(f"{_DISCHARGE_CODES}|{BILLING_CODES}")
    for category in categories:
        end_of_life |= category.matches(_END_OF_LIFE)
        discharge |= category.matches(_DEATH_VALUES)
    if untimed is not None and untimed.any():
        discharge |= untimed & code.matches(_UNTIMED_OUTCOMES)
    if keep_codes:
        vouched = code.matches(code_pattern(keep_codes)) & ~code.matches(DEATH_CODES)
        end_of_life, discharge = end_of_life & ~vouched, discharge & ~vouched
    yield DISCHARGE, discharge
    yield CODE_STATUS, end_of_life
