"""The optimisers of a network: Adam as in the paper, or AdamW on a cosine schedule."""

import math
from typing import Any

import keras

from keras_models.settings import Settings

_SUMMARY_RATE = 1 / 60
"""The summary path fits in far fewer steps than the recurrent layer."""
_USUAL_STEPS = 900
"""The learning rate suits a run of this length. A longer run takes smaller steps."""


def optimizers_for(
    recurrent: list[Any], summary: list[Any], settings: Settings, epoch_steps: int
) -> list[tuple[Any, list[Any]]]:
    """Each optimiser with the variables that it moves."""
    groups = [(_optimizer(recurrent, 1, settings, epoch_steps), recurrent)]
    if summary:
        groups.append((_optimizer(summary, _SUMMARY_RATE, settings, epoch_steps), summary))
    return groups


def _optimizer(variables: list[Any], relative_rate: float, settings: Settings, epoch_steps: int) -> Any:
    rate: Any = settings.learning_rate * relative_rate
    if not settings.anneal_epochs:
        optimizer = keras.optimizers.Adam(rate, weight_decay=settings.weight_decay / relative_rate or None)
    else:
        steps = settings.anneal_epochs * epoch_steps
        peak, warm_up = rate * min(1, math.sqrt(_USUAL_STEPS / steps)), min(20, steps // 4)
        rate = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=peak, warmup_steps=warm_up)
        optimizer = keras.optimizers.Adam(rate, beta_2=0.99, weight_decay=settings.weight_decay / relative_rate)
        optimizer.exclude_from_weight_decay(var_names=["bias", "period", "shift", "open_ratio", "_gate"])
    optimizer.build(variables)
    return optimizer
