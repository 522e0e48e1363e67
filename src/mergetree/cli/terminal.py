"""Text for a terminal: results on standard output, all else on standard error."""

import json
import os
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mergetree.cli.options import as_flags
from mergetree.errors import InputError
from mergetree.report.words import printable


def say(message: object) -> None:
    """Print a message that is not the result."""
    try:
        print(printable(as_flags(str(message))), file=sys.stderr, flush=True)
    except OSError:  # Nobody listens, which is no reason to lose the result.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def prepare_process() -> None:
    """Stand in for closed streams, and let a request to end clear up as Ctrl-C does."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def show(result: Iterable[str] | Mapping[str, object], written: Iterable[str] = ()) -> None:
    """Print facts as JSON, or lines followed by those that say what was written."""
    if isinstance(result, Mapping):
        text = json.dumps(result, allow_nan=False)
    else:
        text = "\n".join(map(printable, [*result, *written]))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Show warnings as plain lines, and end on bad input with its cause and status 2."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        try:
            yield
        except BrokenPipeError:
            raise
        except (InputError, OSError, MemoryError) as error:
            reason = getattr(error, "strerror", None) or str(error) or "Out of memory."
            file = getattr(error, "filename", None)
            say(f"Error: {file}: {reason}." if file else f"Error: {reason}")
            raise SystemExit(2) from error
