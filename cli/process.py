"""Tuning the process for a command. Only the command line does this: a library must leave its process alone."""

import atexit
import ctypes
import gc
import sys

_MEGABYTE = 1 << 20
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # glibc's numbers for these settings of malloc


def tune_process() -> None:
    """Has Python collect garbage less often, and glibc keep freed memory for reuse."""
    # Importing TensorFlow or Beam makes a million lasting objects. Sweeping them, then and at exit, takes 1.4 s.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    # glibc gives freed pages back at once, and each training step then asks for them anew: a fifth of its time.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 256 * _MEGABYTE)
        mallopt(_M_TOP_PAD, 64 * _MEGABYTE)
        mallopt(_M_MMAP_THRESHOLD, 32 * _MEGABYTE)
