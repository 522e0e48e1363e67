"""A column that falls into two groups on its own, which many other columns can hide."""

from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Floats

_BINS, _FEWEST_VALUES = 20, 8
_LEAST_SHARE = 0.05
_DEPTH, _CLEAR = 1 / 4, 4.5
"""The valley has at most this share of the lower peak's rows, and so many standard errors fewer."""


class ColumnSplit(NamedTuple):
    """The rows below and above a valley, and their medians."""

    bound: float
    sizes: tuple[int, int]
    medians: tuple[float, float]


def split_of(values: Floats) -> ColumnSplit | None:
    """Look for a deep valley in the histogram. A few codes or ratings always have some."""
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return None
    edge = len(values) // 200
    inner = values[edge : len(values) - edge]
    steps = np.diff(inner)
    steps = steps[steps > 0]
    if len(steps) + 1 < _FEWEST_VALUES or not np.isfinite(steps.sum()):
        return None
    # Bins narrower than the values' own steps would be empty by turns.
    width = max(steps.sum() / _BINS, 2 * np.quantile(steps, 0.75))
    counts = np.bincount(((inner - inner[0]) / width).astype(np.intp))
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    below = counts.cumsum() / len(inner)
    is_valley = (counts <= _DEPTH * peaks) & (np.minimum(below, 1 - below) >= _LEAST_SHARE)
    clearness = is_valley * (peaks - counts) / np.sqrt(peaks + counts)
    if clearness.max() < _CLEAR:
        return None
    bound = float(inner[0] + (clearness.argmax() + 0.5) * width)
    low, high = np.split(values, [values.searchsorted(bound)])
    return ColumnSplit(
        bound, (len(low), len(high)), (float(np.median(low)), float(np.median(high)))
    )
