"""One column at a time: its resolution, its bandwidth, and its place on a grid."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.heaps import heap_step
from mergetree.space.rounding import rounding_cells

_BINS_PER_PILOT, _PILOT_REACH = 8, 10
_MANY_VALUES = 50  # With fewer, their spacing already keeps the bandwidth wide.


class Axis(NamedTuple):
    """Evenly spaced nodes, with long empty stretches cut out."""

    places: Floats
    """Each value's position, in nodes from the lowest."""
    first_nodes: Indices
    first_values: Floats
    """Where each unbroken stretch starts."""
    spacing: float
    reach: int

    def values_at(self, nodes: Indices) -> Floats:
        """Give the coordinate of nodes, counted from the lowest value."""
        stretch = np.searchsorted(self.first_nodes[1:] - self.reach, nodes, side="right")
        return self.first_values[stretch] + (nodes - self.first_nodes[stretch]) * self.spacing


def lay_axis(ordered: Floats, spacing: float, reach: int) -> Axis:
    """Place ascending values. Two that are over twice the reach apart are brought that near."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > (2 * reach + 1) * spacing)
    counts = np.diff(starts, append=len(ordered))
    within = (ordered - ordered[starts].repeat(counts)) / spacing
    lengths = np.ceil(within[starts + counts - 1]).astype(np.intp) + 2 * reach
    first_nodes = lengths.cumsum() - lengths
    return Axis(within + first_nodes.repeat(counts), first_nodes, ordered[starts], spacing, reach)


def resolution(ordered: Floats) -> float:
    """Find the step of rounded values. The median gap, since one stray value hides the least."""
    gaps = np.diff(ordered)
    median = float(np.quantile(gaps[gaps > 0], 0.5, method="lower")) if gaps.any() else 0.0
    return max(median, heap_step(ordered))


def _without_spikes(ordered: Floats) -> Floats:
    """Thin each value's copies to twice what is usual for the values around it.

    Rounding repeats neighbouring values about equally often. One value that is repeated far more
    would pass for fine detail, and shrink the bandwidth until each such value is a peak.
    """
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    if not _MANY_VALUES < len(starts) < len(ordered):
        return ordered
    counts = np.diff(starts, append=len(ordered))
    usual = np.sort(sliding_window_view(np.pad(counts, 2, "reflect"), 5), axis=1)[:, 2]
    return ordered[starts].repeat(np.minimum(counts, 2 * usual))


def curvature_scale(ordered: Floats, step: float) -> float:
    """Estimate the deviation of a Gaussian as wiggly as the data, by three plug-in rounds."""
    ordered = _without_spikes(ordered)
    n, (low, high) = len(ordered), np.quantile(ordered, [0.25, 0.75])
    size = np.abs(ordered[[0, -1]]).max()  # Dividing by it keeps the squares finite.
    deviation = float(np.std(ordered / size, ddof=1) * size)
    scale = plain = min(deviation, (high - low) / 1.349 or np.inf)
    reach = _PILOT_REACH * _BINS_PER_PILOT
    z = np.arange(-reach, reach + 1) / _BINS_PER_PILOT
    fourth_derivative = (z**4 - 6 * z**2 + 3) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    for _ in range(3):
        pilot = max(1.24 * scale * n ** (-1 / 7), step)
        places = lay_axis(ordered, pilot / _BINS_PER_PILOT, reach).places
        shares = np.bincount(np.rint(places).astype(np.intp)) / n
        roughness = shares @ np.convolve(shares, fourth_derivative)[reach:-reach]
        scale = min(plain, pilot * (3 / (8 * np.sqrt(np.pi) * roughness)) ** 0.2)
    return float(scale)


def base_bandwidths(columns: list[Floats], steps: Floats) -> Floats:
    """Choose a bandwidth for each ascending column: 1.2 times the normal reference rule."""
    d, n = len(columns), len(columns[0])
    scales = np.array(list(map(curvature_scale, columns, steps.tolist())))
    return scales * _reference_factor(n, d)


def _reference_factor(n: int, d: int) -> float:
    return 1.2 * (4 / ((d + 2) * n)) ** (1 / (d + 4))


def spread_coarse_columns(rows: Floats) -> Floats:
    """Spread each value at random over its own step, where steps are as wide as the bandwidth.

    A bandwidth raised to the step would hide peaks among a few whole numbers, and would not cover
    the unequal steps that a logarithm leaves. The rows are in canonical order.
    """
    result, (n, d) = rows, rows.shape
    for column, values in enumerate(rows.T):
        # Heaps among finer values keep the floor: the finer ones must not be blurred with them.
        if (cells := rounding_cells(values)) is None or heap_step(np.sort(values)):
            continue
        bandwidth = curvature_scale(np.sort(values), cells.step) * _reference_factor(n, d)
        widths = cells.below + cells.above
        # The floor that the step puts under the bandwidth is enough where it is low, and even.
        widest_even = max(1.5 * cells.step, bandwidth / 4)
        if cells.step < bandwidth and np.quantile(widths, 0.9) < widest_even:
            continue
        shares = np.random.default_rng(column).random(n)
        result = rows.copy() if result is rows else result
        result[:, column] += shares * widths - cells.below
    return result
