"""The user's own marks for a missing value."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mergetree.tables.cells import as_number
from mergetree.tables.table import Column, Kind, Table


def without_marks(table: Table, marks: Sequence[str]) -> Table:
    """Empty each cell that is one of the marks: as text in any letter case, or as a number."""
    if not marks:
        return table
    return replace(table, columns=tuple(_blanked(column, marks) for column in table.columns))


def _blanked(column: Column, marks: Sequence[str]) -> Column:
    if column.kind not in (Kind.TEXT, Kind.NUMBER):
        return column
    codes = [code for mark in marks if (code := as_number(mark, ".")) is not None]
    texts = {mark.strip().casefold() for mark in marks}
    marked = [
        cell
        for cell in set(column.text.tolist())
        if cell.strip().casefold() in texts or (codes and as_number(cell, ".") in codes)
    ]
    if not marked:
        return column
    is_marked = np.isin(column.text, np.array(marked, column.text.dtype))
    numbers = None if column.numbers is None else np.where(is_marked, np.nan, column.numbers)
    return Column(
        column.kind,
        np.where(is_marked, "", column.text).view,
        numbers,
        column.levels,
        column.is_ordered,
    )
