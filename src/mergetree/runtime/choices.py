"""Check options, with messages that show the way out."""

import math
import secrets
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real

from mergetree.errors import InputError

_MOST_REPEATS = 10**6


def choose(what: str, name: object, known: Collection[str]) -> str:
    """Return the known name that ``name`` spells, in any letter case."""
    if isinstance(name, str) and name in known:
        return name
    wanted = str(name).strip().casefold()
    alike = [option for option in known if option.strip().casefold() == wanted]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(list(known)[:20]) + (", ..." if len(known) > 20 else "")
    raise InputError(f"Unknown {what} {name!r}.{hint} Choose from: {listed}.")


def row_count(what: str, value: object, rows: int) -> int:
    """Check that an option is a whole number from 1 to the number of rows."""
    if not isinstance(value, Integral) or isinstance(value, bool) or not 1 <= int(value) <= rows:
        raise InputError(
            f"{what} must be a whole number from 1 to the number of rows ({rows:,}), not {value!r}."
        )
    return int(value)


def positive(what: str, value: object, *, or_zero: bool = False) -> float:
    """Check that an option is a finite number above 0, or also 0."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or or_zero):
        least = "of 0 or more" if or_zero else "above 0"
        raise InputError(f"{what} must be a finite number {least}, not {value!r}.")
    return float(value)


def seed_of(random_state: object) -> int:
    """Check a seed. None stands for a fresh one."""
    if random_state is None:
        return secrets.randbits(64)
    return whole_number("The seed", random_state, 0)


def repeats(what: str, value: object, least: int) -> int:
    """Check how often to simulate or resample. A million pin any share to three places."""
    if (count := whole_number(what, value, least)) > _MOST_REPEATS:
        raise InputError(f"{what} is {count:,}, and the limit is {_MOST_REPEATS:,}.")
    return count


def whole_number(what: str, value: object, least: int) -> int:
    """Check that an option is a whole number of at least this size."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of {least} or more, not {value!r}.")
    return int(value)
