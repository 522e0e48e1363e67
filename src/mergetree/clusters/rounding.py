"""Undo rounding at random, so that a lattice of values does not pass for clusters."""

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.heaps import heap_step
from mergetree.space.points import Points, make_points

_FEW_LEVELS, _FLAT = 4, 0.75
_WIDEST_STEP = 10
"""In deviations of the columns that are not rounded. A wider step is a true gap."""


def unrounded(points: Points, negligible: float, random: np.random.Generator) -> Floats:
    """Spread the repeated values of rounded columns. Without any, the rows come back as they are.

    The points are in canonical order. Steps of a negligible size are left alone.
    """
    if points.columns is None:
        return _spread(points.rows, negligible, random)
    spread = _spread(points.columns, 0, random)
    if spread is points.columns:
        return points.rows
    limits = np.array([90, 360]) if points.origin.metric == "haversine" else np.inf
    return make_points(spread.clip(-limits, limits), points.origin.metric, None).rows


def _spread(rows: Floats, negligible: float, random: np.random.Generator) -> Floats:
    repeated = [_repeated_values(np.sort(values)) for values in rows.T]
    smooth = [k for k, (levels, _, step) in enumerate(repeated) if not (len(levels) or step)]
    if len(smooth) == len(repeated):
        return rows
    result, widest = rows, _WIDEST_STEP * (rows[:, smooth].std(axis=0).max(initial=0) or np.inf)
    low: Floats | float
    high: Floats | float
    for column, (levels, counts, step) in enumerate(repeated):
        values = rows[:, column]
        if negligible < step < widest:
            _, level, repeats = np.unique(values, return_inverse=True, return_counts=True)
            low, high, is_spread = -step / 2, step / 2, repeats[level] > 1
        elif _is_rounded(counts):
            below, above = _cells(levels)
            if not negligible < np.median(below + above) < widest:
                continue
            level = np.searchsorted(levels, values).clip(max=len(levels) - 1)
            low, high, is_spread = -below[level], above[level], levels[level] == values
        else:
            continue
        result = rows.copy() if result is rows else result
        # Two draws let the cells overlap, or a rounded line would pinch at their corners.
        result[:, column] += random.uniform(low, high, (2, len(values))).sum(axis=0) * is_spread
    return result


def _repeated_values(ordered: Floats) -> tuple[Floats, Indices, float]:
    """List the values that repeat, if half of the rows do, their counts, and the heaps' step."""
    levels, repeats = np.unique(ordered[1:][ordered[1:] == ordered[:-1]], return_counts=True)
    kept = slice(None if 2 * (repeats.sum() + len(levels)) >= len(ordered) else 0)
    return levels[kept], repeats[kept] + 1, heap_step(ordered)


def _is_rounded(counts: Indices) -> bool:
    """A few equally full levels are groups. Rounding leaves the outer ones emptier."""
    return len(counts) > _FEW_LEVELS or (
        len(counts) >= 3 and counts[[0, -1]].min() <= _FLAT * counts.max()
    )


def _cells(levels: Floats) -> tuple[Floats, Floats]:
    """Reach halfway to the next level, but not across a gap that is wide beside those near it."""
    gaps = np.pad(np.diff(levels), 2, "edge")
    least = np.lib.stride_tricks.sliding_window_view(gaps, 4).min(axis=1)
    below, above = (
        np.where(gap <= 2.5 * least, gap, least) / 2 for gap in (gaps[1:-2], gaps[2:-1])
    )
    return below, above
