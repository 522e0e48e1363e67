"""Columns that say where a row is, on a map or on a genome, and so do not measure it."""

import re
from collections.abc import Sequence
from re import Pattern

from mergetree.space.sphere import LATITUDE, LONGITUDE, MAP_X, MAP_Y

_EASTING = re.compile(r"(?i:x_?coo(rd(inate)?)?|(.*[\W_])?easting([\W_].*)?)")
_NORTHING = re.compile(r"(?i:y_?coo(rd(inate)?)?|(.*[\W_])?northing([\W_].*)?)")
_START, _END, _LENGTH = (
    re.compile(rf"(?i:(gene|chrom|tx)?[_. ]?({words})([_. ]?pos(ition)?| \(bp\))?)")
    for words in ("start", "end|stop", "length|width")
)

_AXIS = re.compile(
    r"(?i:(r|pos(ition)?|coords?)?[_. ]?(?P<axis>[xyz])(u|[_. ]?(pos|coord))?( ?[(\[].*)?)"
)


def axis_columns(names: Sequence[str]) -> list[int]:
    """Find the positions x, y and z of particles. Of two for one axis, the first counts."""
    first: dict[str, int] = {}
    for column, name in enumerate(names):
        if match := _AXIS.fullmatch(name):
            first.setdefault(match["axis"].casefold(), column)
    return list(first.values())


def pair_named(names: Sequence[str], first: Pattern[str], second: Pattern[str]) -> list[int] | None:
    """Find two columns by the patterns of their names, if each fits just one."""
    firsts = [k for k, name in enumerate(names) if first.fullmatch(name)]
    seconds = [k for k, name in enumerate(names) if second.fullmatch(name)]
    return firsts + seconds if len(firsts) == len(seconds) == 1 and firsts != seconds else None


def map_columns(names: Sequence[str]) -> list[int] | None:
    """Find the columns that go across and up on a map."""
    return pair_named(names, LONGITUDE, LATITUDE) or pair_named(names, _EASTING, _NORTHING)


def place_columns(names: Sequence[str]) -> list[int]:
    """Find a map's coordinates, also if they are only called x and y, with no z."""
    is_solid = any(name.casefold() == "z" for name in names)
    return map_columns(names) or (not is_solid and pair_named(names, MAP_X, MAP_Y)) or []


def position_columns(names: Sequence[str]) -> list[int]:
    """Find the start and end of a stretch of a genome, and its length."""
    ends = pair_named(names, _START, _END)
    return [*ends, *(k for k, name in enumerate(names) if _LENGTH.fullmatch(name))] if ends else []
