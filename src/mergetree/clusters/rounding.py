"""Undo rounding at random, so that a lattice of values does not pass for clusters."""

import numpy as np

from mergetree.runtime.arrays import Floats


def unrounded(rows: Floats, negligible: float, random: np.random.Generator) -> Floats:
    """Spread the repeated values of rounded columns. Without any, the rows come back as they are.

    The rows are in canonical order. Steps of a negligible size are left alone.
    """
    result = rows
    for column, values in enumerate(rows.T):
        ordered = np.sort(values)
        repeats = ordered[1:] == ordered[:-1]
        levels = np.unique(ordered[1:][repeats])
        if len(levels) < 3 or 2 * (repeats.sum() + len(levels)) < len(values):
            continue
        below, above = _cells(levels)
        if np.median(below + above) > negligible:
            level = np.searchsorted(levels, values).clip(max=len(levels) - 1)
            # Two draws let the cells overlap, or a rounded line would pinch at their corners.
            noise = random.uniform(-below[level], above[level], (2, len(values))).sum(axis=0)
            result = rows.copy() if result is rows else result
            result[:, column] += np.where(levels[level] == values, noise, 0)
    return result


def _cells(levels: Floats) -> tuple[Floats, Floats]:
    """Reach halfway to the next level, but not across a gap that is wide beside those near it."""
    gaps = np.pad(np.diff(levels), 2, "edge")
    least = np.lib.stride_tricks.sliding_window_view(gaps, 4).min(axis=1)
    below, above = gaps[1:-2], gaps[2:-1]
    below, above = (np.where(gap <= 2.5 * least, gap, least) / 2 for gap in (below, above))
    return below, above
