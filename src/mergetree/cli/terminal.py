"""Text for a terminal: results on standard output, all else on standard error."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import ROUND_DOWN, Context

from mergetree.errors import InputError


def printable(text: object) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(message: object) -> None:
    """Print a message that is not the result."""
    print(printable(message), file=sys.stderr)


def show(lines: Iterable[str], facts: Mapping[str, object], as_json: bool) -> None:
    """Print the result, for a person or for a program."""
    text = json.dumps(facts, allow_nan=False) if as_json else "\n".join(map(printable, lines))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded_down(value: float, digits: int = 2) -> str:
    """Write a bound so that it stays true."""
    return f"{float(Context(digits, ROUND_DOWN).create_decimal(value)):g}"


def finite(value: float) -> float | None:
    """JSON has no infinity, so that becomes null."""
    return value if math.isfinite(value) else None


def listed(items: Sequence[object], most: int = 12) -> str:
    """List the first few items, and count the rest."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lay out a table, each column aligned by its ``<`` or ``>``."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{{:{side}{width}}}" for side, width in zip(alignments, widths, strict=False)]
    return ["  ".join(forms).format(*row).rstrip() for row in cells]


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
            reason = re.sub(
                r"\b(?:n_)?(clusters|detail|jobs|min_samples|level) must",
                lambda m: f"--{m[1].replace('_', '-')} must",
                reason,
            )
            file = getattr(error, "filename", None)
            say(f"Error: {file}: {reason}." if file else f"Error: {reason}")
            raise SystemExit(2) from error
