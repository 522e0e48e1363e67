"""Cells that give a limit of detection in place of a value: <0.01, <LOD, n.d., >500."""

import numpy as np

from mergetree.runtime.arrays import Array
from mergetree.tables.cells import TEXT, is_not_detected, is_number, plain_limit, without_unit
from mergetree.tables.table import Column, Kind

BELOW, ABOVE = -1, 1
_SIDES = {
    **dict.fromkeys("<≤\N{FULLWIDTH LESS-THAN SIGN}", BELOW),
    **dict.fromkeys(">≥\N{FULLWIDTH GREATER-THAN SIGN}", ABOVE),
}


def split_limits(column: Column) -> tuple[Column, Array] | None:
    """Give the column with each limit as a plain number, and the side on which each cell lies.

    A cell below a limit that it does not state becomes empty. Without any limit, give None.
    """
    if column.kind != Kind.TEXT or column.plain_numbers is not None:
        return None
    cells = column.text.tolist()
    limits = {cell: found for cell in set(cells) if (found := _limit(plain_limit(cell)))}
    if not limits:
        return None
    bare, sides = zip(*(limits.get(cell, (cell, 0)) for cell in cells), strict=True)
    return Column(Kind.TEXT, np.array(bare, TEXT).view, column.numbers), np.array(sides, np.int8)


def _limit(cell: str) -> tuple[str, int] | None:
    if is_not_detected(cell):
        return "", BELOW
    if cell[:1] not in _SIDES:
        return None
    rest = cell[1:].lstrip("= ")
    if is_number(without_unit([rest])[0]) or is_number(rest.partition(" ")[0]):
        return rest, _SIDES[cell[0]]
    return None
