"""Tuning the process for a command. Only the command line does this: a library must leave its process alone."""

import atexit
import ctypes
import gc
import sys
import traceback
from typing import Any

_EXTRAS = ("matplotlib", "scipy.signal", "sklearn")
_EAGER = ("keras", "lightgbm")
_MALLOC_SETTINGS = {-1: 256 << 20, -2: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD


def tune_process() -> None:
    # Importing TensorFlow or Beam makes a million lasting objects. Sweeping them, then and at exit, takes 1.4 s.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _WithoutExtras())
    # glibc gives freed pages back at once, and each training step then asks for them anew: a fifth of its time.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, size in _MALLOC_SETTINGS.items():
            mallopt(setting, size)


class _WithoutExtras:
    """As they load, Keras and LightGBM take these if they are installed, for features that hetev never uses: 1 s."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name in _EXTRAS and any(
            frame.f_globals.get("__name__") in _EAGER for frame, _ in traceback.walk_stack(None)
        ):
            raise ModuleNotFoundError(name=name)
