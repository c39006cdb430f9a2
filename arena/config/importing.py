"""Plugin files, imported so that they cannot harm the driver, which must read their parameters."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, closing, contextmanager, redirect_stdout, suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from arena.contracts import deadline
from arena.errors import InputError, suggest_file
from arena.evaluation.failures import Failure, failure_from
from arena.execution.sandbox import CrashError, Limits, Sandbox

_IMPORT_SECONDS = 60


class LooseFiles:
    """The modules of one tournament. They can be imported only inside `importable`.

    Nothing is left in `sys.modules`, so the next load sees every edit, and two tournaments may
    have files of the same name.
    """

    def __init__(self) -> None:
        self._folders: list[str] = []
        self._modules: dict[str, ModuleType] = {}

    def load(self, path: Path) -> ModuleType:
        _check_file(path)
        path = path.resolve()
        if str(path.parent) not in self._folders:
            self._folders.append(str(path.parent))
        with self.importable():
            check_module_name(path)
            if path.stem in self._modules:
                return self._modules[path.stem]
            if failure := trial_import(path.stem):
                raise InputError(f"Cannot load {path.name}: {failure}")
            loader = SourceFileLoader(path.stem, str(path))
            spec = importlib.util.spec_from_file_location(path.stem, path, loader=loader)
            assert spec is not None
            with self._replacing({path.stem: importlib.util.module_from_spec(spec)}):
                module = sys.modules[path.stem]
                try:
                    with contained():
                        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
                except (Exception, SystemExit) as error:
                    raise InputError(f"Cannot load {path.name}: {failure_from(error)}") from error
        self._modules[path.stem] = module
        return module

    @contextmanager
    def importable(self) -> Iterator[None]:
        if not self._folders:
            yield
            return
        added = [folder for folder in self._folders if folder not in sys.path]
        before = set(sys.modules)
        # Last on the path, so that a user's `random.py` cannot take the place of a library.
        sys.path += added
        # Bytecode is checked by size and whole seconds, so it can outlast a quick edit.
        bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        importlib.invalidate_caches()
        try:
            with self._replacing(dict(self._modules)):
                yield
        finally:
            sys.dont_write_bytecode = bytecode
            sys.path[:] = [folder for folder in sys.path if folder not in added]
            new = [name for name in sys.modules.keys() - before if self._is_helper(name)]
            self._modules.update({name: sys.modules.pop(name) for name in new})

    @staticmethod
    @contextmanager
    def _replacing(modules: dict[str, ModuleType]) -> Iterator[None]:
        shadowed = {name: sys.modules[name] for name in modules.keys() & sys.modules.keys()}
        sys.modules.update(modules)
        try:
            yield
        finally:
            for name in modules:
                sys.modules.pop(name, None)
            sys.modules.update(shadowed)

    def _is_helper(self, name: str) -> bool:
        top = name.partition(".")[0]
        module = vars(sys.modules[name]) if isinstance(sys.modules[name], ModuleType) else {}
        place = module.get("__file__") or next(iter(module.get("__path__", ())), "")
        return top != "arena" and any(
            place == f"{folder}/{top}.py" or f"{place}/".startswith(f"{folder}/{top}/")
            for folder in self._folders
        )


def _check_file(path: Path) -> None:
    if path.suffix != ".py":
        raise InputError(f"A plugin must be a .py file, not '{path}'.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.{suggest_file(path, '*.py')}")
    if "." in path.stem:
        raise InputError(f"Rename {path.name}: a module's name cannot contain a dot.")


def check_module_name(path: Path) -> None:
    """Refuse a file that an import of its name would not reach."""
    other = "Python" if path.stem == "__main__" else None
    other = other or getattr(importlib.util.find_spec(path.stem), "origin", None)
    if other and Path(other).resolve() != path.resolve():
        raise InputError(f"A plugin cannot be called {path.name}: that name is taken by {other}.")


def trial_import(module: str) -> Failure | None:
    """Import in a sandbox, and report what the driver could not catch: a crash, exit or hang."""
    with closing(Sandbox(Limits(_IMPORT_SECONDS))) as sandbox:
        try:
            failure: Failure | None = sandbox.call(_import, module, sys.path)
        except CrashError as crash:
            return crash.failure
    return failure


def _import(module: str, path: Sequence[str]) -> Failure | None:
    sys.path[:], sys.dont_write_bytecode = path, True
    deadline.allow()
    with suppress(Exception, SystemExit):
        try:
            importlib.import_module(module)
        except EOFError as error:  # The driver would wait for the keyboard.
            return failure_from(error)
    return None


@contextmanager
def contained() -> Iterator[None]:
    """Send all output to stderr, where it cannot spoil JSON, and undo any change of folder."""
    stdout = None
    with suppress(OSError):  # Either may be closed.
        stdout = os.dup(1)
        os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr), chdir(Path.cwd()):
            yield
    finally:
        if stdout is not None:
            os.dup2(stdout, 1)
            os.close(stdout)
