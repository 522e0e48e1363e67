"""Values for the cells that lie beyond a limit of detection."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.wording import counted, listed
from mergetree.space.numbers import canonical_order
from mergetree.tables.limits import ABOVE, BELOW

_FLATTEST = {BELOW: 0.5, ABOVE: 2.0}
"""The least power of a tail. Where few values lie near the limit, its cells are a true group."""
_SUBSTITUTES = {
    BELOW: "below a limit of detection as half of it (of the least value, if none is given)",
    ABOVE: "above a limit as that limit",
}


class Limits(NamedTuple):
    """For each cell, the side of a limit on which it lies (0 if measured), and that limit."""

    sides: Array
    bounds: Floats

    @classmethod
    def of(cls, values: Floats, sides: Array, least: Floats) -> "Limits":
        """Take the limits among the values. One that is not stated is the column's least value."""
        stated = np.fmin.reduce(values)
        bounds = np.where(np.isnan(values), np.where(np.isnan(least), stated, least), values)
        return cls(sides, bounds)

    def take(self, rows: Indices | slice, columns: Flags | slice) -> "Limits | None":
        """Keep only these rows and columns, if any of their cells is a limit."""
        kept = Limits(*(part[rows][:, columns] for part in self))
        return kept if kept.sides.any() else None

    def substituted(self, values: Floats) -> Floats:
        """Put in half of each lower limit, and each upper limit as it is."""
        halves = np.minimum(self.bounds / 2, self.bounds)
        return np.where(self.sides == BELOW, halves, values)

    def notes(self, names: tuple[str, ...]) -> list[str]:
        """Count the substitutes."""
        lines = []
        for side, words in _SUBSTITUTES.items():
            counts = (self.sides == side).sum(axis=0)
            if counts.any():
                columns = [f"{names[c]} ({counts[c]:,})" for c in np.flatnonzero(counts)]
                lines.append(
                    f"Read {counted(counts.sum(), 'cell')} {words}, in {listed(columns, 4)}."
                )
        return lines

    def spread(self, values: Floats) -> Floats:
        """Spread each limit's substitutes into a tail that carries on the density at its limit."""
        columns = canonical_order(np.ascontiguousarray(np.sort(np.nan_to_num(values), axis=0).T))
        order = canonical_order(np.nan_to_num(values).take(columns, axis=1))
        result, random = values.copy(), np.random.default_rng(0)
        for column in columns[np.count_nonzero(self.sides, axis=0)[columns] > 0]:
            sides, bounds = (part[order, column] for part in self)
            measured = values[order[sides == 0], column]
            for side in (BELOW, ABOVE):
                for bound in np.unique(bounds[(sides == side) & (bounds > 0)]):
                    cells = order[(sides == side) & (bounds == bound)]
                    power = max(_density_at(bound, side, measured) / len(cells), _FLATTEST[side])
                    shares = (random.permutation(len(cells)) + 0.5) / len(cells)
                    result[cells, column] = bound * shares ** (-side / power)
        return result


def has_negative_limits(values: Floats) -> bool:
    """Surveys write a value below the limit as minus that limit, which is then the least value."""
    negative = values[values < 0]
    if len(negative) < 2 or negative.min() != negative.max() or (values == 0).any():
        return False
    levels = np.unique(values[values > 0])
    return len(levels) >= 10 and bool(levels[0] / 2 <= -negative[0] <= levels[0])


def _density_at(bound: float, side: int, measured: Floats) -> float:
    """Count the values just inside a limit, for each unit of their logarithm."""
    steps = np.sort(-side * np.log(measured[measured > 0] / bound))
    steps = steps[steps >= 0]
    if not steps.any():
        return 0.0
    reach = steps[max(min(3 * int(len(steps) ** 0.5), len(steps) // 3), int(np.argmax(steps > 0)))]
    return float(((steps < reach).sum() + (steps == reach).sum() / 2) / reach)
