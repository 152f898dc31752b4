"""Everything that decides how an event model is trained, apart from its data and seed."""

from typing import Any

from msgspec import Struct, structs

from hetev_core.errors import DataError
from tfrecords_spec.windows import MAX_EVENTS


class Settings(Struct, frozen=True):
    """The defaults of this class are the paper's. docs/models.md explains each."""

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

    # What the default preset adds.
    history_events: int = 0  # how far back summaries reach, where that is past the window
    summary_path: bool = False
    magnitudes: bool = False
    pooling: bool = False
    forecast_weight: float = 0.0
    type_dropout: float = 0.0
    weight_decay: float = 0.0
    anneal_epochs: int = 0  # 0: a constant learning rate
    tolerance: float = 0.0  # a later epoch wins unless its tuning loss is higher by this share
    calibrate: bool = False

    @property
    def reach(self) -> int:
        """How many of a sample's last events any part of a model reads."""
        return max(self.max_events, self.history_events)


PRESETS = {
    "default": Settings(
        open_ratio=1.0,
        batch_size=96,
        learning_rate=0.03,
        epochs=24,
        epoch_samples=50_000,
        history_events=5000,
        summary_path=True,
        magnitudes=True,
        pooling=True,
        forecast_weight=10.0,
        type_dropout=0.4,
        weight_decay=0.06,
        anneal_epochs=24,
        tolerance=0.03,
        calibrate=True,
    ),
    "paper": Settings(),
}


def choose_settings(preset: str, **changes: Any) -> Settings:
    """Changes that are None are left out."""
    if preset not in PRESETS:
        raise DataError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    chosen = structs.replace(PRESETS[preset], **{name: value for name, value in changes.items() if value is not None})
    return structs.replace(chosen, anneal_epochs=chosen.epochs) if chosen.anneal_epochs else chosen
