"""The sandbox's side: an interpreter that runs plugin code on request until its parent goes.

A run starts one interpreter in each worker process. That template imports the libraries, runs no
plugin, and forks the sandboxes, which so start in milliseconds.
"""

import builtins
import faulthandler
import gc
import importlib.util
import mmap
import os
import pickle
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, cast

import psutil

from arena.contracts import deadline
from arena.evaluation.failures import Failure, failure_from
from arena.evaluation.layout import Layout
from arena.evaluation.play import Played, play
from arena.execution.interpreter import IDLE_SECONDS
from arena.execution.parcels import Data, place_data
from arena.execution.recorder import Recorder
from arena.execution.sources import OWN_PACKAGES, Dependencies, ModuleSource, Tracer
from arena.execution.system import die_first_if_memory_runs_out, die_with_parent

_LOADING_SECONDS = 600.0  # for one import or compilation
_FITS_PER_ANSWER = 32  # An answer is given the time of a small batch.
_USUAL_MODULES = (
    *OWN_PACKAGES,
    "arena.tournament.questions",
    "llvmlite.binding",
    "arena.compiling",
)

_parcels: dict[str, bytes] = {}
_at_work: dict[int, Sequence[str]] = {}  # the addresses behind each actor of the present job
_recorder: Recorder | None = None
_forked: set[int] = set()


class Handles(NamedTuple):
    """The open files that a sandbox shares with its parent."""

    channel: int
    lifeline: int
    beacon: int  # for `deadline.state`
    stack: int
    journal: int


_handles: Handles


def main(warm_up: bool) -> None:
    global _handles
    _handles = Handles(*map(int, sys.argv[2:]))
    _answer_to_parent()
    die_first_if_memory_runs_out()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable(_handles.stack, all_threads=False)
    _watch_imports()
    connection = Connection(_handles.channel)
    if warm_up:
        _warm_up(connection)
    with suppress(EOFError):
        while (is_asked := connection.poll(IDLE_SECONDS)) or any(map(is_alive, _forked)):
            if not is_asked:
                continue
            function, arguments, parcels = connection.recv()
            _parcels.update(parcels)
            try:
                reply = function(*arguments)
            except OSError as error:
                reply = error
            if _recorder:
                _recorder.review()
            connection.send(reply)
    os.killpg(0, signal.SIGKILL)


def _warm_up(connection: Connection) -> None:
    """Load what most runs need, in short steps, until the first request comes."""
    with suppress(Exception), _pause:  # Whoever needs it will meet the error itself.
        for _ in _warming_steps():
            if connection.poll():
                return


def _warming_steps() -> Iterator[object]:
    yield from map(importlib.import_module, _USUAL_MODULES)
    yield sys.modules["arena.compiling"].start_runtime()
    yield importlib.import_module("arena.tables.strategy")
    yield Tracer().trace(())  # reads the versions that `install` compares
    yield from importlib.import_module("arena_learners._rehearsal").steps()


def _answer_to_parent() -> None:
    die_with_parent(_handles.lifeline)
    deadline.state = cast(Any, memoryview(mmap.mmap(_handles.beacon, 0)).cast("d"))


def install(code: Dependencies, data: Data, scratch: str) -> list[str]:
    """Become the template for a run's plugins, or report what this interpreter lacks."""
    global _recorder
    sys.meta_path.insert(0, _LocalModules(code.local, scratch))
    if problems := code.mismatches():
        return problems
    place_data(data, scratch)
    plugin_packages = {name.partition(".")[0] for name in code.plugins}
    _recorder = Recorder(_handles.journal, _scopes_at_work, _pause, plugin_packages, scratch)
    _recorder.start()
    _at_work[deadline.STRATEGY] = ["the template"]  # a scope that no plugin shares
    for name in sorted(code.preload):
        with suppress(Exception):  # The plugin that needs it will meet the error itself.
            importlib.import_module(name)
    if code.sklearn_config:
        import sklearn

        sklearn.set_config(**code.sklearn_config)
    gc.freeze()  # or each copy's collector would write to all the pages that they share
    return []


def fork() -> int:
    """Start a copy of this process, on the handles that follow the request. Both then reply."""
    with socket.socket(fileno=os.dup(_handles.channel)) as channel:
        new = Handles(*socket.recv_fds(channel, 1, len(_handles))[1])
    if pid := os.fork():
        _forked.add(pid)
    else:
        os.setsid()
        _forked.clear()
        os.write(new.journal, os.pread(_handles.journal, os.fstat(_handles.journal).st_size, 0))
        for source, target in zip(new, _handles, strict=True):
            os.dup2(source, target)
        _answer_to_parent()
    for handle in new:
        os.close(handle)
    return pid


def reap(pid: int) -> int:
    """Wait for a copy that was killed, and return its exit status."""
    _forked.discard(pid)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def is_alive(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _scopes_at_work() -> list[str]:
    actor = int(deadline.state[deadline.ACTOR])
    addresses = _at_work.get(actor) or _at_work.get(deadline.STRATEGY, ())
    # Among several plugins, the built-in ones have no scope and read nothing.
    return [scope for address in addresses if (scope := address.partition(" ")[2])] or [""]


def answer(function: Callable[..., Any], plugins: Sequence[str], arguments: Sequence[Any]) -> Any:
    """`function(*plugins, *arguments)`, or a plugin's `Failure`."""
    _at_work.clear()
    _at_work[deadline.STRATEGY] = plugins
    try:
        deadline.enter(deadline.STRATEGY, _FITS_PER_ANSWER)
        return function(*map(unpack, plugins), *arguments)
    except BaseException as error:
        return failure_from(error)


def play_parcels(
    strategy: str, layout: Layout, learners: Sequence[tuple[str, str]], replications: range
) -> Played:
    nature = answer(lambda plugin: plugin, [strategy], ())
    if isinstance(nature, Failure):
        return Played(failure=nature)
    _at_work.update({actor: [address] for actor, (_, address) in enumerate(learners)})
    packed = [(identity, partial(unpack, address)) for identity, address in learners]
    return play(nature, layout, packed, replications)


@lru_cache(maxsize=256)
def unpack(address: str) -> Any:
    return pickle.loads(_parcels[address])


class _LocalModules:
    def __init__(self, sources: dict[str, ModuleSource], scratch: str) -> None:
        self._sources, self._scratch = sources, scratch

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        source = self._sources.get(name)
        if source is None:
            return None
        if not source.path:
            return ModuleSpec(name, None, is_package=True)
        path = Path(source.path)
        if not path.is_file():
            # numba and inspect want a real file, and this worker does not see the driver's disk.
            path = Path(self._scratch, name, path.name)
            if not path.is_file():
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(f".{os.getpid()}")  # Other sandboxes share the folder.
                draft.write_bytes(source.content)
                draft.replace(path)
        loader = _FixedSource(name, str(path), source.content) if path.suffix == ".py" else None
        return importlib.util.spec_from_file_location(name, path, loader=loader)


class _FixedSource(SourceFileLoader):
    """Runs the source that was hashed, whatever the file or its bytecode says by now."""

    def __init__(self, name: str, path: str, content: bytes) -> None:
        super().__init__(name, path)
        self._content = content

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._content, self.path, "exec", dont_inherit=True)


class _Pause:
    """Keeps the time spent inside from counting against the running fit. It may be nested.

    The collector rests too: loading makes many objects, and next to no garbage.
    """

    def __init__(self) -> None:
        self._depth, self._began, self._was_collecting = 0, 0.0, True

    def __enter__(self, *_: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began, self._was_collecting = time.monotonic(), gc.isenabled()
            gc.disable()
            deadline.state[deadline.DEADLINE] += _LOADING_SECONDS

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            seconds = time.monotonic() - self._began
            deadline.state[deadline.DEADLINE] += seconds - _LOADING_SECONDS
            deadline.state[deadline.LOADING] += seconds
            if self._was_collecting:
                gc.enable()


_pause = _Pause()


def _watch_imports() -> None:
    """Stop the clock during each import, tell the recorder, and set up libraries as they load."""
    real_import = builtins.__import__
    settled: set[str] = set()  # our own modules, of which an import loads and reads nothing more
    # A module, a name that shows it to have loaded far enough, and what to do then.
    waiting = [
        ("numba.core.event", "register", _pause_while_compiling),
        ("joblib", "register_parallel_backend", _keep_joblib_to_one_job),
    ]

    def watched_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if name in settled and not level:  # Learners import their kernels in every fit.
            return real_import(name, globals, locals, fromlist, level)
        is_loaded = name.partition(".")[0] in OWN_PACKAGES and name in sys.modules
        if is_loaded and "__path__" not in vars(sys.modules[name]):
            settled.add(name)
        with _pause:
            if _recorder and not level:
                importer = globals.get("__name__") if isinstance(globals, dict) else None
                _recorder.note_import(name, str(importer))
            try:
                return real_import(name, globals, locals, fromlist, level)
            finally:
                for entry in waiting:
                    module, ready, set_up = entry
                    if module in sys.modules and ready in vars(sys.modules[module]):
                        waiting.remove(entry)
                        set_up(sys.modules[module])

    builtins.__import__ = watched_import


def _pause_while_compiling(events: Any) -> None:
    methods = {"on_start": _pause.__enter__, "on_end": _pause.__exit__}
    events.register("numba:compiler_lock", type("Pause", (events.Listener,), methods)())


def _keep_joblib_to_one_job(joblib: Any) -> None:
    """Whatever `n_jobs` says. The cores are taken, and new processes would lack loose modules."""
    methods = {"effective_n_jobs": lambda *_, **__: 1}
    one_job = type("OneJob", (joblib.parallel.ThreadingBackend,), methods)
    for name in ("loky", "multiprocessing", "threading"):
        joblib.register_parallel_backend(name, one_job)
