"""SciPy's linkage matrix."""

from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.layout import Layout
from mergetree.hierarchy.nodes import Nodes, merge_edges
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.space.numbers import as_real


def linkage_of(layout: Layout, ground: float) -> Floats:
    """Write the hierarchy as two-way merges of neighbouring runs, lowest first."""
    n = len(layout.order)
    gaps = np.argsort(layout.gaps, kind="stable")
    linkage = np.empty((n - 1, 4))
    linkage[:, 2] = layout.gaps[gaps] - ground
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


def nodes_of_linkage(given: Any) -> Nodes:
    """Read a linkage matrix. Merges at inf leave a forest."""
    linkage = as_real(given).astype(float)
    if linkage.ndim != 2 or linkage.shape[1] != 4:
        raise InputError(f"A linkage matrix has 4 columns, but this has shape {linkage.shape}.")
    n, parts, heights = len(linkage) + 1, linkage[:, :2], linkage[:, 2] + 0.0
    uses_each_once = np.array_equal(np.sort(parts, axis=None), np.arange(2 * n - 2))
    if not uses_each_once or (parts.max(axis=1) >= np.arange(n, 2 * n - 1)).any():
        raise InputError("This is no linkage matrix: each cluster must be formed, then used once.")
    children = parts.astype(np.intp)
    if not (heights >= 0).all():
        row = int((heights >= 0).argmin())
        raise InputError(f"The height in row {row} is {heights[row]}. It must be 0 or more.", row)
    below = np.concatenate([np.zeros(n), heights])[children].max(axis=1)
    if (heights < below).any():
        row = int((heights < below).argmax())
        raise InputError(
            f"The heights go down: row {row} merges at {heights[row]:g} a cluster formed at "
            f"{below[row]:g}. Centroid and median linkage have such inversions; use a monotone "
            "method such as average, complete or Ward.",
            row,
        )
    leaf = np.concatenate([np.arange(n), children[:, 0]])
    while leaf.max() >= n:
        leaf = leaf[leaf]
    order = np.argsort(heights)[: np.isfinite(heights).sum()]
    return merge_edges(leaf[children[order]], heights[order], np.zeros(n))
