"""Holds the driver to one BLAS thread: idle ones spin on the cores that the workers need."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

# The limit is the whole process's, so runs that overlap lift it only when the last one ends.
_lock, _limits, _runs = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _runs
    with _lock:
        _limits.enter_context(threadpool_limits(1, "blas"))
        _runs += 1
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if not _runs:
                _limits.close()
