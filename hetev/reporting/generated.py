"""How a page knows that its data are generated: the demo's patients take their ids from a reserved range.

The ids travel with the records through every lake, run and prediction, so the mark cannot be left behind.
"""

GENERATED_SUBJECTS = range(1_999_000_000, 2_000_000_000)
_DIGITS = len(str(GENERATED_SUBJECTS.start))


def is_generated(subject_id: object) -> bool:
    """Whether an id, as text or as a number, is that of a patient whom `hetev demo` invented."""
    text = str(subject_id)
    return len(text) == _DIGITS and text.isdecimal() and int(text) in GENERATED_SUBJECTS
