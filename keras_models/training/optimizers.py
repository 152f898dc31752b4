"""The optimisers of a network: Adam as in the paper, or with weight decay, a cosine schedule and averaged weights."""

import math
from typing import Any

import keras

from keras_models.settings import Settings
from keras_models.training.batches import EpochPlan

_READOUT_RATE = 1 / 75
"""A `Readout` fits in far fewer steps than the recurrent layer."""
_SLOWEST_HEAD = 0.06
"""With smaller steps than these, the layer that reads the state would teach the recurrent layer too little."""
_USUAL_STEPS = 900
"""The learning rate suits a run of this length. A longer run takes smaller steps."""


def optimizers_for(network: Any, settings: Settings, plan: EpochPlan) -> list[tuple[Any, list[Any]]]:
    """Each optimiser with the variables that it moves."""
    # A batch of walks with many samples each has a surer gradient, and bears larger steps.
    readout_rate = _READOUT_RATE * plan.samples_per_walk**0.75
    groups = []
    if network.one_pass:
        groups.append((network.head.trainable_variables, max(readout_rate, _SLOWEST_HEAD)))
    if network.summary_path:
        groups.append((network.summary_path.trainable_variables, readout_rate))
    grouped = {id(variable) for variables, _ in groups for variable in variables}
    groups.append(([variable for variable in network.trainable_variables if id(variable) not in grouped], 1.0))
    steps = settings.epochs * plan.steps
    return [(_optimizer(variables, rate, settings, steps), variables) for variables, rate in groups]


def _optimizer(variables: list[Any], relative_rate: float, settings: Settings, steps: int) -> Any:
    rate: Any = settings.learning_rate * relative_rate
    options: dict[str, Any] = {}
    if settings.annealing:
        peak, warm_up = rate * min(1, math.sqrt(_USUAL_STEPS / steps)), min(20, steps // 4)
        rate = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=peak, warmup_steps=warm_up)
        options["beta_2"] = 0.99
    if settings.weight_decay:
        options["weight_decay"] = settings.weight_decay / relative_rate  # so that all weights shrink alike
    if settings.averaging:
        options |= {"use_ema": True, "ema_momentum": 1 - 1 / max(1, settings.averaging * steps)}
    optimizer = keras.optimizers.Adam(rate, **options)
    optimizer.exclude_from_weight_decay(var_names=["bias", "period", "shift", "open_ratio", "_gate"])
    optimizer.build(variables)
    return optimizer
