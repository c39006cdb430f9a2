"""Compiles functions with numba, and keeps the machine code on disk. Importing it loads numba."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys

from arena.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

if cast(Any, numba).config.DISABLE_JIT:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but the built-in learners run only when compiled. Unset it."
    )


def start_runtime() -> None:
    """Set up the little that machine code needs of numba."""
    rtsys.initialize(cpu_target.target_context)


class _QuickCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which takes a quarter of a second.

    If nothing is found, compiling sets it up anyway.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        start_runtime()
        try:
            return cast(Any, self)._load_overload(sig, target_context)
        except (EOFError, UnpicklingError):  # A crash of the machine has cut a file short.
            cast(Any, self).flush()
            return None


def compiled(function: Function, **options: Any) -> Function:
    """`function`, compiled on first use with numba's `options`."""
    dispatcher = cast(Any, numba).njit(**options)(function)
    with suppress(RuntimeError):  # No cache folder is writable: each process compiles for itself.
        dispatcher._cache = cast(Any, _QuickCache)(function)
    return cast(Function, dispatcher)
