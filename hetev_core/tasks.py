"""A prediction task as data: who is in it, when they are predicted for, and what counts as the outcome."""

from typing import Literal

from msgspec import Struct

Names = str | list[str]
"""One name, or several of which any will do."""


def as_list(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Cohort(_Part, frozen=True):
    unit: Literal["icu_stay", "admission", "result"]  # "result" is each result of the outcome's own test
    min_age: float = 0  # at the unit's start; an unknown age passes
    ended: list[Literal["died", "home", "elsewhere"]] = []  # keeps only admissions that ended so
    needs_event: bool = False  # something besides the arrival is known of the admission at the prediction time


class Predict(_Part, frozen=True):
    after_hours: float | None = None  # since the unit's start
    every_hours: float | None = None
    until_hours: float | None = None  # the last time that `every_hours` may give
    at: Literal["discharge"] | None = None
    before_hours: float | None = None  # before the stay's end or the result's draw, which lie in the future
    clock_hour: int | None = None  # moves a time of `before_hours` back to this hour of the day


class Condition(_Part, frozen=True):
    """One way for the outcome to happen."""

    concept: Names | None = None
    code: Names | None = None  # also matches longer codes that continue with "//"
    except_code: Names | None = None
    above: float | None = None
    below: float | None = None
    abnormal: bool = False  # by the laboratory's flag; where the source has none, by `usual_range`
    usual_range: tuple[float, float] | None = None  # by default, the concept's
    rise: float | None = None  # at least this much over the baseline
    rise_factor: float | None = None  # at least this many times the baseline
    baseline_hours: float | None = None  # the baseline is the lowest result in this time before each result
    given: str | None = None  # labels of that name that come with the source
    death: bool = False
    readmission: bool = False
    stay_over_hours: float | None = None

    @property
    def is_measured(self) -> bool:
        """Whether it is about an event's value, and not just that the event occurs."""
        return self.abnormal or any(
            limit is not None for limit in (self.above, self.below, self.rise, self.rise_factor)
        )


class Outcome(Condition, frozen=True):
    """A condition, or `any` of several, and the span in which it counts."""

    any: list[Condition] = []
    within_hours: float | None = None  # by default, until the admission ends
    gap_hours: float = 0
    new_onset: bool = False

    @property
    def conditions(self) -> list[Condition]:
        return self.any or [self]


class Task(_Part, frozen=True):
    name: str
    description: str
    cohort: Cohort
    predict: Predict
    outcome: Outcome
    outcome_name: str = ""  # in a few words, such as "death in hospital"
    cautions: list[str] = []

    @property
    def retrospective(self) -> bool:
        """Whether the prediction times are anchored on the future, so that they cannot be known at the bedside."""
        return self.predict.before_hours is not None
