"""How many rows an approximate search gave their nearest neighbour, from a random sample."""

import numpy as np

from mergetree.runtime.arrays import Flags, Indices

_SAMPLE = 500
_NORMAL_QUANTILE = 1.959963984540054  # For a two-sided 95% interval.


def recall_sample(n: int) -> Indices:
    """Choose the places that are checked, among rows in a canonical order."""
    return np.random.default_rng(0).choice(n, min(n, _SAMPLE), replace=False)


def recall_of(hits: Flags, n: int) -> tuple[float, tuple[float, float]]:
    """Give the share of hits and Wilson's interval for it. An exact search checks no rows."""
    share = float(hits.mean()) if len(hits) else 1.0
    if len(hits) in (0, n):
        return share, (share, share)
    weight = _NORMAL_QUANTILE**2 / len(hits)
    centre, spread = share + weight / 2, (weight * (share * (1 - share) + weight / 4)) ** 0.5
    low, high = (centre - spread) / (1 + weight), (centre + spread) / (1 + weight)
    return share, (min(max(low, 0.0), share), max(min(high, 1.0), share))
