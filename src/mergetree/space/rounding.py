"""Undo rounding at random, so that a lattice of values does not pass for groups or peaks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.space.heaps import heap_step
from mergetree.space.points import Points, make_points

_FEW_LEVELS, _FLAT = 4, 0.75
WIDEST_STEP = 10
"""In deviations of the columns that are not rounded. A wider step is a true gap."""
_SAMPLE = 4096


class RoundingCells(NamedTuple):
    """How far below and above each value of a rounded column its true value may lie."""

    below: Floats
    above: Floats
    step: float
    """The width of a typical cell."""


def unrounded(points: Points, negligible: float, random: np.random.Generator) -> Points:
    """Spread the values of rounded columns. Without any, the same points come back.

    The points are in a canonical order. Steps of a negligible size are left alone.
    """
    if points.columns is None:
        rows = spread_rounded(points.rows, negligible, random)
        return points if rows is points.rows else points.moved(rows)
    spread = spread_rounded(points.columns, 0, random)
    if spread is points.columns:
        return points
    limits = np.array([90, 360]) if points.origin.metric == "haversine" else np.inf
    return make_points(spread.clip(-limits, limits), points.origin.metric, None)


def rounding_cells(values: Floats) -> RoundingCells | None:
    """Find the cells of a column that was rounded, evenly or before a change of scale."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_repeated = counts > 1
    if step := heap_step(levels.repeat(counts)):
        half = step / 2 * is_repeated[level]
        return RoundingCells(half, half, step)
    if 2 * counts[is_repeated].sum() < len(values) or not _is_rounded(counts[is_repeated]):
        return None
    below, above = np.zeros((2, len(levels)))
    below[is_repeated], above[is_repeated] = _reach(levels[is_repeated])
    return RoundingCells(below[level], above[level], float(np.median((below + above)[is_repeated])))


def narrowed(points: Points, negligible: float) -> Points:
    """Shrink each rounded column until its steps are negligible. That needs no random numbers."""
    factors = np.ones(points.rows.shape[1])
    for column, cells in _rounded_columns(points.rows, negligible):
        factors[column] = negligible / cells.step
    return points if np.ptp(factors) < 1e-3 else points.moved(points.rows * factors)


def spread_rounded(rows: Floats, negligible: float, random: np.random.Generator) -> Floats:
    """Move each value of a rounded column at random within its cell."""
    result = rows
    for column, cells in _rounded_columns(rows, negligible):
        result = rows.copy() if result is rows else result
        # Two draws let the cells overlap, or a rounded line would pinch at their corners.
        result[:, column] += random.uniform(-cells.below, cells.above, (2, len(rows))).sum(axis=0)
    return result


def _rounded_columns(rows: Floats, negligible: float) -> Iterator[tuple[int, RoundingCells]]:
    """Yield the columns in an order that follows their content, and not their place."""
    sample, noise = np.sort(rows[:: len(rows) // _SAMPLE + 1].T), 1e-6 * negligible
    repeats: Flags = (np.diff(sample) <= noise).sum(axis=1) > sample.shape[1] / 100
    suspects = np.flatnonzero(repeats & (sample[:, -1] - sample[:, 0] > negligible))
    widest = WIDEST_STEP * (sample[~repeats].std(axis=1).max(initial=0) or np.inf)
    for column in suspects[np.argsort(np.arange(len(rows)) ** 0.5 @ rows[:, suspects])].tolist():
        cells = rounding_cells(_without_noise(rows[:, column], noise))
        if cells and negligible < cells.step < widest:
            yield column, cells


def _without_noise(values: Floats, noise: float) -> Floats:
    ordered = np.sort(values)
    levels = ordered[np.diff(ordered, prepend=-np.inf) > noise]
    return levels[np.searchsorted(levels, values, "right") - 1]


def _is_rounded(counts: Indices) -> bool:
    """A few equally full levels are groups. Rounding leaves the outer ones emptier."""
    if len(counts) > _FEW_LEVELS:
        return True
    return len(counts) >= 3 and counts[[0, -1]].min() <= _FLAT * counts.max()


def _reach(levels: Floats) -> tuple[Floats, Floats]:
    """Reach halfway to the next level, but not across a gap that is wide beside those near it."""
    gaps = np.pad(np.diff(levels), 2, "edge")
    least = np.lib.stride_tricks.sliding_window_view(gaps, 4).min(axis=1)
    below, above = gaps[1:-2], gaps[2:-1]
    widest = 2.5 * least
    return np.where(below <= widest, below, least) / 2, np.where(above <= widest, above, least) / 2
