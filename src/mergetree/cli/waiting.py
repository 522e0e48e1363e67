"""Show that long work is under way."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from mergetree.cli.terminal import say
from mergetree.runtime.progress import NEIGHBOURS, Listener, listening
from mergetree.runtime.wording import counted

_SECONDS_WATCHED, _SECONDS_TOO_LONG = 2, 60


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self, when_done: Callable[[], None]) -> None:
        self.said, self.when_done = False, when_done

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            say("Compiling for this machine, which each kind of job needs only once.")

    def on_end(self, _: object) -> None:
        self.when_done()


class LongRunNotice:
    """Names the short tree, once the first seconds of the search show that it will take long."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock, self.said = clock, False
        self.first: tuple[float, float] | None = None

    def restart(self) -> None:
        """Forget the time so far, which was spent on something else."""
        self.first = None

    def __call__(self, stage: str, share_done: float) -> None:
        if stage != NEIGHBOURS or share_done >= 1 or self.said:
            self.restart()
            return
        self.first = self.first or (self.clock(), share_done)
        elapsed, gained = self.clock() - self.first[0], share_done - self.first[1]
        if elapsed > _SECONDS_WATCHED and gained > 0 and elapsed / gained > _SECONDS_TOO_LONG:
            self.said = True
            minutes = counted(round(elapsed / gained / 60), "minute")
            say(
                f"The exact search will take about {minutes}. --short is much quicker: "
                "it compares only nearby rows, and misses a few neighbours."
            )


@contextmanager
def showing_progress(*, is_exact: bool = False) -> Iterator[None]:
    """Say when kernels are compiled or exact work will be long. On a terminal, draw a bar."""
    notice = LongRunNotice()
    with event.install_listener("numba:compile", _CompileNotice(notice.restart)), _bar() as draw:

        def listen(stage: str, share_done: float) -> None:
            draw(stage, share_done)
            if is_exact:
                notice(stage, share_done)

        with listening(listen):
            yield


@contextmanager
def _bar() -> Iterator[Listener]:
    if not sys.stderr.isatty():
        yield lambda stage, share_done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)

        def draw(stage: str, share_done: float) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, total=1, description=stage)
            bar.update(task, completed=share_done)

        yield draw
