"""Everything that decides how an event model is trained, apart from its data and seed."""

from typing import Any

from msgspec import Struct, structs

from tfrecords_spec.errors import DataError
from tfrecords_spec.windows import MAX_EVENTS


class Settings(Struct, frozen=True):
    """The defaults of this class are the paper's."""

    max_events: int = MAX_EVENTS
    min_count: int | None = None  # None: in proportion to the data
    embedding: int = 32
    units: int = 64
    filter_units: int = 32
    phase_gate: bool = True
    log_period_range: tuple[float, float] = (1.0, 2.0)
    open_ratio: float = 0.05
    batch_size: int = 128
    learning_rate: float = 1e-3
    epochs: int = 100
    patience: int = 8
    epoch_samples: int | None = None  # None: all
    calibrate: bool = False


PRESETS = {"default": Settings(calibrate=True, epoch_samples=100_000), "paper": Settings()}


def choose_settings(preset: str, **changes: Any) -> Settings:
    """Changes that are None are left out."""
    if preset not in PRESETS:
        raise DataError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    return structs.replace(PRESETS[preset], **{name: value for name, value in changes.items() if value is not None})
