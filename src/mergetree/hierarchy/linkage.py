"""SciPy's linkage matrix."""

import numpy as np

from mergetree.hierarchy.layout import Layout
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel


def linkage_of(layout: Layout) -> Floats:
    """Write the hierarchy as two-way merges of neighbouring runs, lowest first."""
    n = len(layout.order)
    gaps = np.argsort(layout.gaps, kind="stable")
    linkage = np.empty((n - 1, 4))
    linkage[:, 2] = layout.gaps[gaps]
    _join_runs(gaps, np.arange(n), layout.order.copy(), linkage)
    return linkage


@kernel
def _join_runs(gaps: Indices, other_end: Indices, cluster: Indices, linkage: Floats) -> None:
    # Only the two ends of a run are ever looked at, so only they are kept up to date.
    for step in range(len(gaps)):
        gap = gaps[step]
        first, last = other_end[gap], other_end[gap + 1]
        linkage[step, 0] = min(cluster[gap], cluster[gap + 1])
        linkage[step, 1] = max(cluster[gap], cluster[gap + 1])
        linkage[step, 3] = last - first + 1
        other_end[first], other_end[last] = last, first
        cluster[first] = cluster[last] = len(cluster) + step
