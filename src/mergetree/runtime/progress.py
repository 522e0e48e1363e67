"""Progress events, from the computation to whoever listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

NEIGHBOURS, JOINING = "Finding neighbours", "Joining"
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, share_done: float) -> None:
    """Say how far a stage has come."""
    if listener := _listener.get():
        listener(stage, share_done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of calls made inside the block to the listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
