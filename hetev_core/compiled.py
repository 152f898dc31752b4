"""The one way to compile a Python loop to machine code."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compiles a function with Numba at its first call. The result runs without the interpreter lock.

    The machine code is kept on disk where Numba can write: in `NUMBA_CACHE_DIR`, beside the source, or in the user's
    cache folder. Where it can write to none, as in a read-only container, each process compiles afresh.

    Args:
        function: The function, when this is used as a bare `@compiled`.
        options: More of `numba.njit`'s options, as in `@compiled(inline="always")`.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, **options)(function)
        with contextlib.suppress(RuntimeError):  # Numba's way to say that no folder is writable
            dispatcher.enable_caching()
        return dispatcher

    return decorate if function is None else decorate(function)
