"""Columns of categories, which Gower's distance measures."""

import re
from collections.abc import Sequence

import numpy as np

from mergetree.datasets.columns import find_column
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.wording import listed
from mergetree.space.categories import categories_of
from mergetree.space.mixed import Categories
from mergetree.tables.table import Table
from mergetree.tables.values import read_columns

_MOST_LEVELS = 50
_LEVEL = re.compile(r"(\s*<?[^<]+)<?")  # A level may start with that sign, as <30 does.


def read_category(table: Table, column: int, role: str, levels: Sequence[str]) -> Array:
    """Read a category as text, a flag as true and false, and an ordered category as ranks."""
    if role == "flag":
        flags = read_columns(table, [column])[:, 0]
        return np.array([{0: False, 1: True}.get(flag) for flag in flags], object)
    texts = table.columns[column].text.tolist()
    category = categories_of(texts, (*levels, *table.columns[column].levels))
    cells = np.array([category[text] for text in texts], object)
    return (
        _ranks(table.names[column], cells, levels) if role == "ordered" else cells.view(Categories)
    )


def holds_categories(table: Table, column: int) -> bool:
    """Say whether a text column has a few values that repeat, as names and comments do not."""
    rows = np.flatnonzero(table.is_record)
    count = len(set(table.columns[column].cells(rows[:: len(rows) // 5000 + 1]).tolist()))
    return 1 < count <= min(_MOST_LEVELS, max(len(rows) / 2, 3))


def orders_of(table: Table, given: str | None) -> dict[int, tuple[str, ...]]:
    """Find the ordered categories: by their type, and from text such as ``size=S<M<L,a=no<yes``."""
    orders = {k: column.levels for k, column in enumerate(table.columns) if column.is_ordered}
    for item in given.split(",") if given else ():
        name, _, levels = item.partition("=")
        if "<" not in levels:
            raise InputError(f"`ordered` takes text such as size=small<large, not {item!r}.")
        orders[find_column(table, name)] = tuple(map(str.strip, _LEVEL.findall(levels)))
    return orders


def _ranks(name: str, cells: Array, levels: Sequence[str]) -> Floats:
    """Give each cell's place among the levels, from 1."""
    place = {level.strip().casefold(): rank for rank, level in enumerate(levels, 1)}
    if unknown := sorted(cell for cell in set(cells) if cell and cell.casefold() not in place):
        raise InputError(f"The order of {name!r} leaves out {listed([*map(repr, unknown)])}.")
    return np.array([cell and place[cell.casefold()] for cell in cells], float)
