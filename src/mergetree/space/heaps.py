"""Values that were mostly rounded, so that they stand in heaps with a few finer ones between."""

import numpy as np

from mergetree.runtime.arrays import Floats

_FEWEST_HEAPS, _LEAST_HEAP = 5, 5
_LEAST_SHARE, _EVEN_SHARE = 0.05, 0.75


def heap_step(ordered: Floats) -> float:
    """Find the even spacing of the heaps among ascending values, or 0 if there are none."""
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if is_new.mean() > 1 - _LEAST_SHARE / 2:
        return 0.0
    levels, counts = ordered[is_new], np.diff(np.flatnonzero(is_new), append=len(ordered))
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    is_stray = 2 * counts + 4 < rim
    heaps = np.flatnonzero(~is_stray & (counts >= _LEAST_HEAP))
    if len(heaps) < _FEWEST_HEAPS or counts[heaps].sum() < _LEAST_SHARE * len(ordered):
        return 0.0
    gaps, weights = np.diff(levels[heaps]), np.minimum(counts[heaps[1:]], counts[heaps[:-1]])
    step = float(np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf"))
    is_even = np.abs(gaps - step) < 0.01 * step
    if np.average(is_even, weights=weights) < _EVEN_SHARE:
        return 0.0
    # Finer values lie anywhere between the heaps. The fringes of tight groups stay near them.
    gap = np.searchsorted(levels[heaps], levels[is_stray]) - 1
    is_between = (gap >= 0) & (gap < len(gaps)) & is_even[gap.clip(0, len(gaps) - 1)]
    phases = (levels[is_stray] - levels[heaps][gap])[is_between] / step
    strays = counts[is_stray][is_between]
    return step if strays[np.abs(phases - 0.5) < 0.2].sum() > strays.sum() / 5 else 0.0
