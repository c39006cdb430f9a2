"""Starts a child interpreter. It imports little, so that a command can do that before all else."""

import json
import mmap
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

from arena.contracts import deadline
from arena.evaluation.failures import installed_in
from arena.execution.system import usable_cores

IDLE_SECONDS = 120.0  # after which a child leaves by itself
_ROOM_TO_WARM_UP = 10**9  # bytes of memory limit. A spare loads 100 MB that a run may not need.
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    # glibc would hand each block's arrays back to the kernel, and fault them in again for the next.
    # These are values that it can reach by itself, so they cost no more memory than it might.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    # Threads would oversubscribe the cores, and change the order of sums and so the results.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    # scikit-learn and threadpoolctl set these as they load, which would outdate a spare.
    "KMP_DUPLICATE_LIB_OK": "True",
    "KMP_INIT_AT_FORK": "FALSE",
}
# The child finds libraries in this process's order, also in folders that a script has added.
_START = """
import gc, json, sys
gc.disable()
path = [folder for folder, has_libraries in json.loads(sys.argv[1])
        if has_libraries or folder in sys.path]
sys.path[:] = dict.fromkeys(path + sys.path)
from arena.execution.child import main
gc.enable()
"""

Process = TypeVar("Process")


class Link(Generic[Process]):
    """Our ends of the files that a child shares with us. `start` makes it, from its own ends."""

    def __init__(self, start: Callable[[list[int]], Process]) -> None:
        self.connection, far_end = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        self.stack = tempfile.TemporaryFile()  # noqa: SIM115
        self.journal = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile(buffering=0) as beacon, far_end, lifeline:
            beacon.write(bytes(8 * len(deadline.state)))
            self.state = cast(Any, memoryview(mmap.mmap(beacon.fileno(), 0)).cast("d"))
            files = far_end, lifeline, beacon, self.stack, self.journal
            self.process = start([file.fileno() for file in files])
        self.began = time.monotonic()

    def close(self) -> None:
        for file in (self.connection, self._lifeline, self.stack, self.journal):
            file.close()


Interpreter = Link[subprocess.Popen[bytes]]


class _Surroundings(NamedTuple):
    """What a new interpreter takes from this process."""

    path: list[tuple[str, bool]]  # each folder, and whether it has libraries
    environment: dict[str, str]
    folder: Path

    @classmethod
    def now(cls) -> "_Surroundings":
        folders = map(os.path.abspath, sys.path)
        path = [(at, at.endswith("-packages") or bool(installed_in(at))) for at in folders]
        return cls(path, os.environ | ENVIRONMENT, Path.cwd())

    def gives_the_child_of(self, earlier: "_Surroundings") -> bool:
        """A child ignores a new folder without libraries, such as a loose plugin's."""
        path = [entry for entry in self.path if entry[1] or entry in earlier.path]
        return self._replace(path=path) == earlier

    def start(self, handles: list[int], warm_up: bool = False) -> subprocess.Popen[bytes]:
        start = f"{_START}main({warm_up})"
        return subprocess.Popen(
            [sys.executable, "-P", "-c", start, json.dumps(self.path), *map(str, handles)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=handles,
            env=self.environment,
            start_new_session=True,
        )


_spares: list[tuple[_Surroundings, Interpreter]] = []


def new_interpreter(memory: int) -> Interpreter:
    """One that was `started_ahead`, if it is as good as one that starts now."""
    surroundings = _Surroundings.now()
    while _spares and memory >= _ROOM_TO_WARM_UP:
        then, spare = _spares.pop()
        is_fit = time.monotonic() < spare.began + IDLE_SECONDS / 2 and spare.process.poll() is None
        if is_fit and surroundings.gives_the_child_of(then):
            return spare
        _discard(spare)
    return Link(surroundings.start)


@contextmanager
def started_ahead(count: int = 1, will_fit: bool = True) -> Iterator[None]:
    """Let interpreters load on other cores while this one does."""
    surroundings = _Surroundings.now()
    start = partial(surroundings.start, warm_up=will_fit)
    _spares.extend((surroundings, Link(start)) for _ in range(min(count, usable_cores() - 1)))
    try:
        yield
    finally:
        while _spares:
            _discard(_spares.pop()[1])


def _discard(spare: Interpreter) -> None:
    spare.process.kill()
    spare.process.wait()
    spare.close()
