"""Keep BLAS to one thread while our own threads call it."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is process-wide: of overlapping calls, the first sets it and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.users, self.limit = threading.Lock(), 0, ExitStack()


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
            _shared.limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _shared.users += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.users -= 1
            if not _shared.users:
                _shared.limit.close()
