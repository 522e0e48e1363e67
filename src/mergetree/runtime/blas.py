"""Keep BLAS to one thread while our own threads call it."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is process-wide: of overlapping calls, the first sets it and the last lifts it.

    threadpoolctl lets only the thread that set it lift it, so both happen on a thread of its own.
    """

    def __init__(self) -> None:
        self.lock, self.users, self.undo = threading.Lock(), 0, ExitStack()

    def set(self) -> None:
        owner, limit = self.undo.enter_context(ThreadPoolExecutor(1)), ExitStack()
        self.undo.callback(owner.submit, limit.close)
        owner.submit(
            lambda: limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        ).result()


_shared = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _SharedLimit.__init__(_shared))


@cache
def _libraries() -> Any:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS inside the block, and restore it afterwards."""
    with _shared.lock:
        if not _shared.users:
            _shared.set()
        _shared.users += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.users -= 1
            if not _shared.users:
                _shared.undo.close()
