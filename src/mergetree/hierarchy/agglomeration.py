"""Ward, average and complete linkage, through SciPy."""

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.linkage import nodes_of_linkage
from mergetree.hierarchy.nodes import Nodes
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import report
from mergetree.space.given import Graph
from mergetree.space.metrics import Space
from mergetree.space.order import content_order
from mergetree.spanning.tiles.tiler import chop
from mergetree.spanning.tiles.tilers import distances_between

LINKAGES = ("ward", "average", "complete")
MAX_ROWS = 25_000


def agglomerate(space: Space, method: str) -> Nodes:
    """Link the rows in canonical order, since SciPy settles ties by position."""
    from scipy.cluster.hierarchy import linkage  # Slow to import.

    n, metric = len(space), space.origin.metric
    if isinstance(space, Graph):
        raise InputError(
            f"The method {method} needs all distances, and a list of edges has only some."
        )
    if method == "ward" and metric not in ("euclidean", "precomputed"):
        raise InputError(f"The method ward needs Euclidean distance, not {metric}. Try average.")
    if n > MAX_ROWS:
        raise InputError(
            f"The method {method} holds all distances, so it takes up to {MAX_ROWS:,} rows, "
            f"not {n:,}. The methods auto, hdbscan and single have no such limit."
        )
    require_memory(8 * n * n, f"The method {method} on {n:,} rows")
    order = content_order(space)
    condensed, filled = np.empty(n * (n - 1) // 2), 0
    for band in chop(np.arange(n), 256):
        distances = distances_between(space, order[band], order[band[0] :])
        upper = distances[band[:, None] < np.arange(band[0], n)]
        condensed[filled : filled + len(upper)] = upper
        filled += len(upper)
        report("Measuring all pairs", filled / max(len(condensed), 1))
    if not np.isfinite(condensed.max(initial=0)):
        raise InputError(f"The method {method} needs all distances, and some are infinite.")
    return nodes_of_linkage(linkage(condensed, method) if n > 1 else np.empty((0, 4)), order)
