"""Exact tiles for the distances that are ratios of two sums: Gower's, and Bray-Curtis."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, highest, load, lowest, spread, store, where
from mergetree.space.abundances import Abundances
from mergetree.space.mixed import Mixed
from mergetree.space.norms import SUM
from mergetree.spanning.tiles.plain import fold_panels
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tile, Tiler, panels


class BrayCurtisTiler(Tiler):
    """Manhattan distances over the rows' totals."""

    def __init__(self, abundances: Abundances) -> None:
        self.rows, self.totals = abundances.rows, abundances.totals

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        totals, columns = self.totals[padded_rows(held)], panels(self.rows, held)

        def score(others: Indices) -> Tile:
            sums = np.empty((len(others), len(totals)))
            fold_panels(SUM, self.rows, others, columns, sums)
            return Tile(sums / (self.totals[others, None] + totals))

        return score


class GowerTiler(Tiler):
    """The mean difference over the columns that two rows both have."""

    def __init__(self, mixed: Mixed) -> None:
        self.rows = mixed.rows
        self.ignored = np.where(mixed.are("flag"), 0, np.nan)

    def hold(self, held: Indices) -> Callable[[Indices], Tile]:
        columns = panels(self.rows, held)

        def score(others: Indices) -> Tile:
            distances = np.empty((len(others), len(columns) * WIDTH))
            _gower(self.rows, self.ignored, others, columns, distances)
            return Tile(distances)

        return score


@kernel
def _gower(rows: Floats, ignored: Floats, others: Indices, columns: Floats, found: Floats) -> None:
    """A column does not count where both rows hold its ignored value, as two flags that are off."""
    width, zero, one = rows.shape[1], spread(0.0), spread(1.0)
    for panel in range(len(columns)):
        for other in range(len(others)):
            row, total, counted, shared = rows[others[other]], zero, zero, zero
            for column in range(width):
                gap = load(columns, (panel * width + column) * WIDTH) - spread(row[column])
                is_shared = gap == gap
                # Unequal codes differ by 1 or more, and shares of a range by 1 or less.
                size = where(is_shared, lowest(highest(gap, zero - gap), one), zero)
                step = where(is_shared, one, zero)
                total, shared = total + size, shared + step
                counted = counted + (size if row[column] == ignored[column] else step)
            # Rows with no column in common are as far apart as can be.
            distances = where(shared == zero, one, total / highest(counted, one))
            store(found, other * found.shape[1] + panel * WIDTH, distances)
