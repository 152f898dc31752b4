"""Layers, models, training and prediction. TensorFlow is imported only once a network is needed."""

import importlib
import os
from typing import Any

# TensorFlow reads these on import. oneDNN announces itself whatever the log level, and no model here gains from it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

_HOMES = {
    "Cell": "layers.cells",
    "HELSTMCell": "layers.cells",
    "FastRNN": "layers.fast_rnn",
    "Network": "networks.base",
    "LSTM": "networks.helstm",
    "HELSTM": "networks.helstm",
    "load_run": "prediction",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
