"""Everything that decides how an event model is trained, apart from its data and seed."""

from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct, structs

from hetev_core.errors import DataError
from tfrecords_spec.windows import MAX_EVENTS

WHOLE_HISTORY = 2**31


def _takes(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


Count = Annotated[int, _takes("a whole number from 1 to 1,000,000,000", ge=1, le=10**9)]
Events = Annotated[int, _takes("a whole number from 3 to 1,000,000,000", ge=3, le=10**9)]
Width = Annotated[int, _takes("a whole number from 1 to 2,048", ge=1, le=2048)]
WidthOrZero = Annotated[int, _takes("a whole number from 0 to 2,048", ge=0, le=2048)]
Leaves = Annotated[int, _takes("a whole number from 2 to 4,096", ge=2, le=4096)]
Positive = Annotated[float, _takes("a number above 0", gt=0, le=1e38)]
Weight = Annotated[float, _takes("a number from 0 to 1,000,000", ge=0, le=1e6)]
Share = Annotated[float, _takes("a number above 0 and at most 1", gt=0, le=1)]
DropRate = Annotated[float, _takes("a number from 0 to below 1", ge=0, lt=1)]
Switch = Annotated[bool, _takes("true or false")]
_Exponent = Annotated[float, Meta(ge=-5, le=15)]
Exponents = Annotated[tuple[_Exponent, _Exponent], _takes("two rising numbers from -5 to 15, such as 1,2")]


class Settings(Struct, frozen=True, kw_only=True):
    """The defaults of this class are the paper's. None leaves a choice to the data. docs/models.md explains each."""

    max_events: Events | None = MAX_EVENTS  # None: the whole history
    min_count: Count | None = None
    calibrate: Switch = False

    # Networks
    embedding: Width = 32
    units: Width = 64
    filter_units: WidthOrZero = 32
    phase_gate: Switch = True
    log_period_range: Exponents = (1.0, 2.0)
    open_ratio: Share = 0.05
    batch_size: Count = 128
    learning_rate: Positive = 1e-3
    epochs: Count = 100
    patience: Count = 8
    epoch_samples: Count | None = None  # None: all

    # What the default preset adds to networks
    one_pass: Switch = False  # a patient's samples share one walk over the events
    thinning: Switch = False  # an epoch passes over most negatives, where they are many
    summary_path: Switch = False
    magnitudes: Switch = False
    forecast_weight: Weight = 0.0
    type_dropout: DropRate = 0.0
    dropout: DropRate = 0.0  # in the layers that read out a state or the summaries
    weight_decay: Weight = 0.0
    annealing: Switch = False  # the learning rate falls along a cosine
    averaging: DropRate = 0.0  # the weights are a moving average over about this share of all steps
    tolerance: Weight = 0.0  # a later epoch wins unless its tuning loss is higher by this share

    # Boosted trees
    trees: Count | None = None
    leaves: Leaves | None = None
    shrinkage: Share | None = None
    leaf_samples: Count | None = None
    column_share: Share | None = None

    # Logistic regression
    penalty: Positive | None = None

    @property
    def reach(self) -> int:
        """How many of a sample's last events any part of a model reads."""
        return self.max_events or WHOLE_HISTORY


# The names of the settings that act on each kind of model.
EVERY_MODEL = ("max_events", "min_count", "calibrate")
NETWORK = (
    *EVERY_MODEL,
    *("embedding", "units", "magnitudes", "summary_path", "type_dropout", "dropout", "weight_decay", "averaging"),
    *("batch_size", "learning_rate", "annealing", "epochs", "epoch_samples", "thinning", "patience", "tolerance"),
)
FORWARD_NETWORK = (*NETWORK, "one_pass", "forecast_weight")
PHASED_LSTM = (*FORWARD_NETWORK, "log_period_range", "open_ratio")
HELSTM = (*PHASED_LSTM, "phase_gate", "filter_units")
TREES = (*EVERY_MODEL, "trees", "leaves", "shrinkage", "leaf_samples", "column_share")
LOGISTIC = (*EVERY_MODEL, "penalty")
ENSEMBLE = tuple(dict.fromkeys(HELSTM + TREES))

NEEDS = {
    "log_period_range": ("phase_gate",),
    "open_ratio": ("phase_gate",),
    "forecast_weight": ("one_pass",),
    "dropout": ("one_pass", "summary_path"),
}
"""A setting that acts only while one of these others is on."""
OF_SHAPE = (
    *("min_count", "embedding", "units", "filter_units", "phase_gate", "log_period_range", "open_ratio"),
    *("one_pass", "summary_path", "magnitudes"),
)
"""Those that decide a network's weights or their first values, and so cannot change when it is trained further."""

PRESETS = {
    "default": Settings(
        max_events=None,
        calibrate=True,
        embedding=24,
        units=48,
        open_ratio=1.0,
        batch_size=64,
        learning_rate=0.03,
        epochs=20,
        epoch_samples=100_000,
        one_pass=True,
        thinning=True,
        summary_path=True,
        magnitudes=True,
        forecast_weight=12.0,
        type_dropout=0.35,
        dropout=0.25,
        weight_decay=0.06,
        annealing=True,
        averaging=0.15,
        tolerance=0.03,
    ),
    "paper": Settings(),
}


def choose_settings(preset: str, **changes: Any) -> Settings:
    """Changes that are None are left out."""
    if preset not in PRESETS:
        raise DataError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    given = {name: checked_value(name, value) for name, value in changes.items() if value is not None}
    return structs.replace(PRESETS[preset], **given)


def checked_value(name: str, value: Any) -> Any:
    """Takes a setting's value, or its text as typed in a shell, to the setting's own type, or says what it must be."""
    kind = Settings.__annotations__[name]
    try:
        checked = msgspec.convert(_as_builtin(value), kind, strict=False)
        is_falling_range = isinstance(checked, tuple) and checked[0] > checked[1]
        if not is_falling_range:
            return checked
    except msgspec.ValidationError:
        pass
    raise DataError(f"The setting {name} takes {_description(kind)}, not {value!r}.")


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):  # from NumPy, as in a loop over np.logspace
        return value.tolist()
    if isinstance(value, str) and "," in value:
        return [part.strip() for part in value.strip("()[]").split(",")]
    return value


def _description(kind: Any) -> str:
    first, second = get_args(kind)
    return str(second.description) if isinstance(second, Meta) else _description(first)  # the latter for `kind | None`
