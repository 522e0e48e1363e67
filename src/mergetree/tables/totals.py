"""Rows that sum up the others, and so are no records."""

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats
from mergetree.tables.cells import is_number

_SUMMARIES = ["total", "totals", "subtotal", "sub-total", "grand total", "sum", "mean", "average"]
_STATISTICS = {"sd", "std", "stdev", "std dev", "se", "median", "min", "max", "count", "n"}
"""These are names too, so they count only at the end, beside one of the others."""
_LABEL_COLUMNS, _LAST_ROWS = 3, 10


def labelled_totals(cells: Array, is_record: Flags) -> Flags:
    """Flag the rows that are labelled as a summary."""
    is_total, rows = np.zeros(len(cells), np.bool_), np.flatnonzero(is_record)
    for column in cells.T[:_LABEL_COLUMNS]:
        if is_number(column[rows[0]]) and is_number(column[rows[-1]]):
            continue
        labels = np.strings.lower(np.strings.strip(column, " :"))
        for word in _SUMMARIES:
            is_so = labels == word
            # A word that many rows share is a category.
            is_total |= is_so & (is_so.sum() <= max(1, len(rows) / 5))
        end = []
        for row in rows[: -_LAST_ROWS - 1 : -1]:
            if not (is_total[row] or labels[row] in _STATISTICS) and any(
                map(is_number, cells[row])
            ):
                break
            end.append(row)
        is_total[end] = is_total[end].any()
    return is_total & (len(rows) - is_total.sum() >= 2)


def ends_with_sums(values: Floats) -> bool:
    """Say whether the last row holds the sums of the others, which chance does not explain."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = values[:-1].sum(axis=0)
        is_beyond = np.abs(sums) > 2 * np.abs(values[:-1]).max(axis=0, initial=0)
        return bool(is_beyond.sum() >= 2 and np.allclose(values[-1], sums, rtol=1e-3, atol=0))
