"""Compiles functions with numba, and keeps the machine code on disk. Importing it loads numba.

numba loads a function ready for more compiling, which is most of a short command's time. Here it is
loaded ready to run, and the rest waits until something must be compiled.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm  # type: ignore[import-untyped]
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys

from arena.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

if cast(Any, numba).config.DISABLE_JIT:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but the built-in learners run only when compiled. Unset it."
    )


class _Refusal(event.Listener):
    def on_start(self, _: Any) -> None:
        raise LookupError("This function is not in the cache.")

    def on_end(self, _: Any) -> None:
        pass


def compiled(function: Function, **options: Any) -> Function:
    """`function`, compiled on first use with numba's `options`. It may use no Python object."""
    dispatcher = cast(Any, numba).njit(**options)(function)
    with suppress(RuntimeError):  # No cache folder is writable: each process compiles for itself.
        dispatcher._cache = cast(Any, _QuickCache)(function)
    return cast(Function, dispatcher)


def start_runtime() -> None:
    """Set up the little that machine code needs of numba."""
    rtsys.initialize(cpu_target.target_context)


@contextmanager
def never_compiling() -> Iterator[None]:
    """Within it, a function that is not in the cache raises `LookupError`."""
    with cast(Any, event).install_listener("numba:compile", _Refusal()):
        yield


class _ReadyToRun(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        # The last item is its callees' globals. Loading them imports much of the compiler, and only
        # code that uses Python objects reads them.
        *kept, _ = cast(Any, super()).reduce(cres)
        return (*kept, ())

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        """Parse the function's LLVM code only when a caller is compiled.

        numba also looks there for the symbol that Python calls, so it gets a stub with just that.
        """
        (name, kind, (machine_code, bitcode)), description, *rest = payload
        stub = llvm.parse_assembly(f'@"{description.llvm_cpython_wrapper_name}" = global i8 0')
        library = name, kind, (machine_code, stub.as_bitcode())
        loaded = cast(Any, super()).rebuild(target_context, (library, description, *rest))
        loaded.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
        return loaded


class _QuickCache(FunctionCache):
    _impl_class = _ReadyToRun

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Without setting up the compiler. If nothing is found, compiling does that anyway."""
        start_runtime()
        try:
            return cast(Any, self)._load_overload(sig, target_context)
        except (EOFError, UnpicklingError):  # A crash of the machine has cut a file short.
            cast(Any, self).flush()
            return None
