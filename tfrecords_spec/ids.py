"""A subject's id is text as given: 0017, 17 and RX17 are three people. Outputs use int64 where all ids allow it."""

import pyarrow as pa
import pyarrow.compute as pc

PART = "\x1f"
"""While a source is read, `subject PART admission` names one of several timelines of a subject."""

_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,18})$"
_LARGEST = str(2**63 - 1)


def plain_numbers(ids: pa.Array) -> pa.Int64Array:
    """Each text id as a number, or null where the number would not be written back as the same text."""
    digits = pc.utf8_ltrim(ids, "-")
    fits = pc.or_(pc.less(pc.binary_length(digits), len(_LARGEST)), pc.less_equal(digits, _LARGEST))
    plain = pc.and_(pc.match_substring_regex(ids, _WHOLE_NUMBER), fits)
    return pc.if_else(plain, ids, None).cast(pa.int64())


def output_ids(ids: pa.Array) -> pa.Array:
    """Text ids as int64 if all are plain whole numbers, as MEDS asks, and otherwise as they are.

    Call it once on a whole output's column, since one block's ids may be plain and another's not.
    """
    ids = ids.cast(pa.string())
    numbers = plain_numbers(ids)
    return ids if numbers.null_count else numbers


def id_order(ids: pa.Array) -> pa.UInt64Array:
    """The positions that sort text ids: plain numbers by size, then the others by their text."""
    table = pa.table({"number": plain_numbers(without_parts(ids)), "text": ids})
    return pc.sort_indices(table, [("number", "ascending"), ("text", "ascending")])


def without_parts(keys: pa.Array) -> pa.StringArray:
    """The subjects' ids."""
    if not pc.match_substring(keys, PART).true_count:
        return keys
    return pc.replace_substring_regex(keys, f"{PART}.*", "")
