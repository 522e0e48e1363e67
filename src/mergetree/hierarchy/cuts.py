"""Flat cuts, and the heights that other ways of asking stand for."""

import sys
import warnings
from fractions import Fraction
from numbers import Real

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.nodes import Nodes
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import row_count
from mergetree.runtime.compiling import kernel
from mergetree.runtime.sorting import by_label
from mergetree.runtime.wording import counted
from mergetree.space.points import ANGLES

NOISE = -1
_ONE_MINUS_SIMILARITY = (
    *ANGLES,
    "jaccard",
    "hamming",
    "gower",
    "braycurtis",
    "precomputed",
    "callable",
)


def labels_at(nodes: Nodes, height: float) -> Indices:
    """Label the points by their cluster at a height. Points born above it are noise."""
    # An infinite height means "never", which no cut reaches.
    level = min(height, sys.float_info.max)
    top = top_nodes(nodes, nodes.death <= level)[: nodes.n_points]
    return number_groups(np.where(nodes.birth[: nodes.n_points] <= level, top, NOISE))


def top_nodes(nodes: Nodes, rises: Flags) -> Indices:
    """Climb from each node for as long as the node reached is flagged to rise."""
    top = np.empty_like(nodes.parent)
    _climb(nodes.parent, rises, top)
    return top


def number_groups(groups: Indices, weights: Floats | None = None) -> Indices:
    """Renumber groups 0, 1, ... by descending size or weight, equal ones by their first row."""
    n, shifted = len(groups), groups + 1
    sizes = np.bincount(shifted, weights)
    first = np.full(len(sizes), n)
    np.minimum.at(first, shifted, np.arange(n))
    present = np.flatnonzero(sizes[1:]) + 1
    label = np.full(len(sizes), NOISE)
    label[present[np.lexsort((first[present], -sizes[present]))]] = np.arange(len(present))
    return label[shifted]


def compact(labels: Indices) -> Indices:
    """Renumber labels from 0 without gaps, in their order. Noise stays noise."""
    return np.append(NOISE, (np.bincount(labels + 1)[1:] > 0).cumsum() - 1)[labels + 1]


def commonest(groups: Indices, labels: Indices) -> Indices:
    """Give each group's commonest label, or -1 if it has none. The last entry is -1, for noise."""
    is_known = (groups != NOISE) & (labels != NOISE)
    width = int(labels.max()) + 1
    keys = groups[is_known].astype(np.intp) * width + labels[is_known]
    pairs, counts = np.unique(keys, return_counts=True)
    pairs = pairs[np.argsort(counts, kind="stable")]
    found = np.full(groups.max() + 2, NOISE)
    found[pairs // max(width, 1)] = pairs % max(width, 1)
    return found


def members_of(labels: Indices) -> list[Indices]:
    """List the rows of each label from 0 up, in their order. Noise is left out."""
    return np.split(by_label(labels), np.bincount(labels + 1).cumsum())[1:-1]


def edge_heights(nodes: Nodes) -> Floats:
    """List the heights of the merges, ascending, a k-way merge k - 1 times."""
    n, has_parent = nodes.n_points, nodes.parent != np.arange(len(nodes.parent))
    children = np.bincount(nodes.parent[has_parent] - n)
    return np.repeat(nodes.birth[n:], children - 1)


def ground(nodes: Nodes, is_field: bool) -> float:
    """Give the lowest height there is: the distance 0, or a field's highest value, negated."""
    return float(nodes.birth.min()) if is_field else 0.0


def height_for_count(nodes: Nodes, n_clusters: object, is_field: bool) -> float:
    """Find the lowest height that leaves at most this many components."""
    n, heights = nodes.n_points, edge_heights(nodes)
    if is_field:  # Masked cells are no components.
        n = int(np.isfinite(nodes.birth[:n]).sum())
    wanted = row_count("n_clusters", n_clusters, n)
    if n - len(heights) > wanted:
        raise InputError(
            f"The graph is in {n - len(heights):,} separate pieces, so no cut leaves {wanted:,}. "
            "Ask for at least that many clusters."
        )
    height = float(heights[n - wanted - 1]) if wanted < n else ground(nodes, is_field)
    left = n - int(np.searchsorted(heights, height, side="right"))
    if left < wanted:
        warnings.warn(
            f"Merges tie, so the cut leaves {counted(left, 'cluster')}, not {wanted:,}.",
            stacklevel=4,
        )
    return height


def height_for_similarity(similarity: object, metric: str) -> float:
    """Compute 1 - similarity as the user meant it, so that 0.8 gives 0.2 and not just below."""
    if metric not in _ONE_MINUS_SIMILARITY:
        raise InputError(f"The metric {metric!r} has no similarity. Cut at a height instead.")
    least = -1 if metric in ANGLES else 0
    if not isinstance(similarity, Real) or not least <= float(similarity) <= 1:
        raise InputError(f"similarity must be from {least} to 1, not {similarity!r}.")
    written = Fraction(str(similarity))
    ratio = written.limit_denominator(10**6)
    return float(1 - (ratio if float(ratio) == float(written) else written))


@kernel
def _climb(parent: Indices, rises: Flags, top: Indices) -> None:
    for node in range(len(top) - 1, -1, -1):
        top[node] = node
        if rises[node]:
            top[node] = top[parent[node]]
