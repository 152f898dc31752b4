"""Shortening a command's start and exit. Only the command line does this: a library must leave its process alone."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_rarely() -> None:
    """Importing TensorFlow or Beam makes a million lasting objects. Sweeping them, then and at exit, takes 1.4 s."""
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)


@contextmanager
def without_extras(*, keep_sklearn: bool = False) -> Iterator[None]:
    """Keras and LightGBM import these if they can, for wrappers and plots that hetev never uses. It takes 0.8 s."""
    hidden = [name for name in ["matplotlib", *["sklearn"] * (not keep_sklearn)] if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
