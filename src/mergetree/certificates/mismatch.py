"""What the distance of two mergegrams proves about the clouds behind them."""

from mergetree.certificates.drift import distance_drift
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree


def least_mismatch(a: ClusterTree, b: ClusterTree, radius_distance: float) -> float | None:
    """Bound from below the clouds' Hausdorff distance under any rigid motion.

    That holds for exact Euclidean single linkage only, and for other trees this gives None.
    """
    rounding = 0.0
    for tree in (a, b):
        origin = tree.origin
        if (origin.kind, origin.metric, origin.min_samples) != ("exact", "euclidean", 1):
            return None
        low, high = distance_drift(origin, 0).bracket(edge_heights(tree.nodes).max(initial=0))
        rounding += float(high - low)
    return max(radius_distance - rounding, 0.0)
