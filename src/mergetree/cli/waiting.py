"""Show that long work is under way."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from mergetree.cli.terminal import say
from mergetree.runtime.progress import listening


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            say("Compiling once for this machine. Later runs start at once.")

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def showing_progress() -> Iterator[None]:
    """Say when kernels are compiled, and on a terminal draw a bar for the current stage."""
    with event.install_listener("numba:compile", _CompileNotice()):
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Reading", total=None)

            def draw(stage: str, share_done: float) -> None:
                if stage != bar.tasks[0].description:
                    bar.reset(task, total=1, description=stage)
                bar.update(task, completed=share_done)

            with listening(draw):
                yield
