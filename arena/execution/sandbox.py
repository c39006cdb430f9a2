"""A child interpreter under watch. It isolates faults, and is no security boundary."""

import math
import os
import re
import shutil
import signal
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import psutil

from arena.contracts import deadline
from arena.evaluation.failures import Failure, Kind, guilty_line
from arena.execution import child
from arena.execution.interpreter import Link, new_interpreter
from arena.execution.system import usable_cores, usable_memory

_TICK_SECONDS = 0.1
_FROM_OUTSIDE = (signal.SIGHUP, signal.SIGKILL, signal.SIGTERM)


@dataclass(frozen=True)
class Limits:
    timeout: float = math.inf  # seconds for one fit
    memory: int | None = None  # bytes for one sandbox; by default a core's share of the machine

    def within(self, memory: int, threads: int) -> "Limits":
        """With the default memory of one of `threads` sandboxes that share `memory` bytes."""
        available = 0.8 * min(memory or math.inf, usable_memory())
        # Few fits peak together, so a small share is raised.
        default = min(max(available / threads, 2e9), available)
        return Limits(self.timeout, self.memory or int(default))


class CancelledError(Exception):
    """Nobody wants the result any more."""


class CrashError(Exception):
    """The child died or was stopped while `actor` (see `arena.contracts.deadline`) was running."""

    def __init__(self, failure: Failure, actor: int) -> None:
        super().__init__(str(failure))
        self.failure, self.actor = failure, actor


class Sandbox:
    """A new interpreter, or a copy of `template`."""

    def __init__(self, limits: Limits, template: "Sandbox | None" = None) -> None:
        self._timeout, self._template = limits.timeout, template
        self._memory = limits.memory or limits.within(0, usable_cores()).memory or 0
        self._sent: set[str] = set()
        self._status: int | None = None
        self._one_copy_at_a_time = threading.Lock()
        self.last_used = time.monotonic()
        self.scratch = str(Path(tempfile.gettempdir(), f"arena-{uuid.uuid4().hex}"))
        self._link: Link[Any]
        if template:
            self._link = Link(lambda handles: template._request(child.fork, handles=handles))
            self._pid: int = self._link.process
        else:
            self._link = new_interpreter(self._memory)
            self._pid = self._link.process.pid
        self._connection, self._state = self._link.connection, self._link.state
        self._state[deadline.TIMEOUT] = limits.timeout
        if template:
            with suppress(EOFError, OSError):  # The first call will tell why it died.
                self._connection.recv()

    def call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        parcels: Mapping[str, bytes] = {},
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Any:
        """Run `function` in the child. After any exception the sandbox is good only to close."""
        self._state[deadline.DEADLINE], self._state[deadline.ACTOR] = math.inf, deadline.STRATEGY
        new = {address: parcels[address] for address in parcels.keys() - self._sent}
        self._sent.update(new)
        try:
            self._connection.send((function, arguments, new))
            while not self._connection.poll(_TICK_SECONDS):
                if is_cancelled():
                    raise CancelledError
                self._enforce_limits()
            reply = self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            self._abort("crash")
        self.last_used = time.monotonic()
        if isinstance(reply, OSError):
            raise reply
        return reply

    @property
    def is_alive(self) -> bool:
        return self._status is None and child.is_alive(self._pid)

    def journal(self) -> bytes:
        """All that the child has read so far, in whole lines (see `arena.execution.inputs`)."""
        handle = self._link.journal.fileno()
        return os.pread(handle, os.fstat(handle).st_size, 0).rpartition(b"\n")[0]

    def kill(self) -> None:
        """End the child and whatever it started. Safe from any thread."""
        self._signal(signal.SIGKILL)

    def close(self) -> None:
        self._end()
        with self._one_copy_at_a_time:
            self._link.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _request(
        self, function: Callable[..., int], *arguments: int, handles: Sequence[int] = ()
    ) -> int:
        """Ask this template about a copy. Safe from any thread."""
        with self._one_copy_at_a_time:
            try:
                self._connection.send((function, arguments, {}))
                if handles:
                    with socket.socket(fileno=os.dup(self._connection.fileno())) as channel:
                        socket.send_fds(channel, [b"."], handles)
                reply: int | OSError = self._connection.recv()
            except (EOFError, OSError):
                self._end()
                raise CrashError(_ending(-signal.SIGKILL), deadline.STRATEGY) from None
        if isinstance(reply, OSError):
            raise reply
        return reply

    def _signal(self, number: int) -> None:
        if self._status is None:  # After that, the id may be another process's.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, number)

    def _end(self) -> int:
        """Kill the child, and return its exit status."""
        self.kill()
        if self._status is None:
            self._status = -signal.SIGKILL  # unless its parent is there to tell
            with suppress(CrashError):
                template, pid = self._template, self._pid
                self._status = (
                    template._request(child.reap, pid) if template else self._link.process.wait()
                )
        return self._status

    def _enforce_limits(self) -> None:
        if not self.is_alive:
            raise EOFError
        if time.monotonic() > self._state[deadline.DEADLINE]:
            self._abort("timeout", f"took longer than the timeout of {self._timeout:g} s")
        if psutil.Process(self._pid).memory_info().rss > self._memory:
            self._abort(
                "memory", f"used more than the memory_limit of {self._memory / 1e6:,.0f} MB"
            )

    def _abort(self, kind: Kind, cause: str = "") -> NoReturn:
        actor, patience = int(self._state[deadline.ACTOR]), time.monotonic() + 2
        if cause:
            self._signal(signal.SIGABRT)  # The child writes its stack, and dies.
        while self.is_alive and time.monotonic() < patience:
            time.sleep(0.005)
        status = self._end()
        self._link.stack.seek(0)
        stack = self._link.stack.read().decode(errors="replace")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', stack)
        line = guilty_line((file, int(number), name) for file, number, name in frames)
        raise CrashError(Failure(kind, cause, line) if cause else _ending(status, line), actor)


def _ending(status: int, line: str = "") -> Failure:
    if status >= 0:
        return Failure("crash", f"ended the interpreter with exit code {status}", line)
    if -status in _FROM_OUTSIDE:
        return Failure("killed", "was killed from outside, perhaps for lack of memory")
    return Failure("crash", f"crashed the interpreter: {signal.strsignal(-status)}", line)
