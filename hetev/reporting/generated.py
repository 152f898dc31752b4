"""How a page knows that its data are generated: the demo's patients take their ids from a reserved range.

The ids travel with the records through every lake, run and prediction, so the mark cannot be left behind.
"""

GENERATED_SUBJECTS = range(1_999_000_000, 2_000_000_000)
