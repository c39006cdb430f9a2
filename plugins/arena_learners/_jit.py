"""The one way in which the built-in learners compile their loops.

Only modules whose names start with an underscore import this, and learners import those inside
`fit`, so listing learners never loads numba.
"""

import ast
import hashlib
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from arena.compiling import Function, compiled

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile on first use. Sums may be reordered so that they vectorise; NaN and ∞ still work."""
    # numba watches only the kernel's own file, and not those that it takes code from. But it
    # files the kernel under this name, so after any change to them it finds nothing stale.
    function.__qualname__ += f"_{_version(Path(function.__code__.co_filename))}"
    return compiled(function, **_OPTIONS)


def subroutine(function: Function) -> Function:
    """As `kernel`, for code that only kernels call.

    It compiles sooner, since nothing is made to convert its arguments from Python's objects, and
    it is cached as a part of its callers.
    """
    compiler = cast(Any, numba).njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


@cache
def _version(path: Path) -> str:
    """A hash of a module and of all that it imports from this package, directly or not.

    A kernel sees only its module's globals, so imports inside functions do not count.
    """
    source, names = path.read_bytes(), []
    for node in ast.parse(source.partition(b"\n\n\n@")[0]).body:  # Imports precede kernels.
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = f"{__package__}.{node.module or ''}".rstrip(".") if node.level else node.module
            names += [str(module), *(f"{module}.{alias.name}" for alias in node.names)]
    own = (name.split(".")[1:] for name in names if name.startswith(f"{__package__}."))
    files = (Path(__file__).parent.joinpath(*parts).with_suffix(".py") for parts in own)
    versions = "".join(_version(file) for file in files if file.is_file())
    return hashlib.sha256(source + versions.encode()).hexdigest()[:12]
