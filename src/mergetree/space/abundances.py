"""Rows of counts or amounts, under the Bray-Curtis dissimilarity."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats, Indices, frozen_view
from mergetree.space.numbers import read_numbers
from mergetree.space.origin import Origin
from mergetree.space.points import Points, make_points


@dataclass(frozen=True)
class Abundances:
    """Two rows are as far apart as their Manhattan distance, over the sum of their totals."""

    rows: Floats
    totals: Floats
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> "Abundances":
        """Keep only these rows."""
        return replace(self, rows=frozen_view(self.rows[rows]), totals=self.totals[rows])


def make_abundances(data: Any) -> Abundances | Points:
    """Check the rows. Where all have one total, Manhattan distance will do."""
    rows, _, _, names = read_numbers(data, may_shift=False)
    if rows.min() < 0:
        row, column = divmod(int((rows < 0).argmax()), rows.shape[1])
        raise InputError(
            f"Bray-Curtis compares amounts of 0 or more, but row {row}, column "
            f"{repr(names[column]) if names else column} holds {rows[row, column]:g}.",
            row,
        )
    rows = np.ldexp(rows, -np.frexp(rows.max())[1])  # That is exact, and keeps the sums finite.
    totals = rows.sum(axis=1)
    if not totals.all():
        row = int(totals.argmin())
        raise InputError(
            f"Bray-Curtis needs some amount, but row {row} is all zeros. Drop it.", row
        )
    origin = Origin("exact", "braycurtis", 1, None, rows.shape[1], names)
    if np.ptp(totals) <= 1e-14 * totals.max():
        return replace(make_points(rows / (2 * totals.max()), "manhattan", None), origin=origin)
    return Abundances(frozen_view(rows), totals, origin)
