"""Which of the two loops runs a recurrence."""

import os

import keras

from hetev_core.errors import DataError
from keras_models.layers.recurrence import Recurrence


def forced_loop() -> str | None:
    """The loop that the environment variable HETEV_LOOP names: "native", "portable", or None where it is unset."""
    name = os.environ.get("HETEV_LOOP") or None
    if name not in (None, "native", "portable"):
        raise DataError(f"HETEV_LOOP must be native or portable, not {name!r}. Unset it to let hetev choose.")
    return name


def sees_gpu() -> bool:
    return bool(keras.distribution.list_devices("gpu"))


def runs_natively(recurrence: Recurrence) -> bool:
    """Whether to use the native loop. The first call for a recurrence compiles it, and checks its results.

    Raises:
        DataError: HETEV_LOOP names no loop, or asks for the native loop where that cannot run.
    """
    forced = forced_loop()
    if forced == "portable":
        return False
    if keras.backend.backend() != "tensorflow" or recurrence.cell.compute_dtype != "float32":
        obstacle: str | None = "it needs Keras' TensorFlow backend and float32"
    elif sees_gpu() and not forced:
        return False
    else:
        from keras_models.native import check  # which imports TensorFlow

        if not forced:
            return check.passes(recurrence, gradients=recurrence.training)
        obstacle = check.compile_failure(recurrence, gradients=recurrence.training)
    if forced and obstacle:
        cell = type(recurrence.cell).__name__
        raise DataError(f"HETEV_LOOP is native, but that loop cannot run {cell}: {obstacle}. Unset HETEV_LOOP.")
    return not obstacle
