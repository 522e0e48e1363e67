"""Choose how to link a space."""

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.agglomeration.matrix import link_matrix
from mergetree.hierarchy.agglomeration.reciprocal import link_centres
from mergetree.hierarchy.nodes import Nodes, merge_edges
from mergetree.runtime.arrays import Floats
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.numbers import repeats_previous
from mergetree.space.order import content_order
from mergetree.space.points import ANGLES

LINKAGES = ("ward", "average", "complete")


def agglomerate(space: Space, method: str, weights: Floats | None, pool: Pool) -> Nodes:
    """Link the rows in canonical order, which settles ties. A weight, above 0, counts as copies."""
    n, metric = len(space), space.origin.metric
    if isinstance(space, Graph):
        raise InputError(
            f"The method {method} needs all distances, and a list of edges has only some."
        )
    if method == "ward" and metric not in ("euclidean", "precomputed"):
        raise InputError(f"The method ward needs Euclidean distance, not {metric}. Try average.")
    if method == "ward" and space.origin.box:
        raise InputError("The method ward needs centres, and in a periodic `box` there are none.")
    order = content_order(space)
    sizes = np.ones(n) if weights is None else weights[order]
    rows = spatial_rows(space)
    if rows is not None and (method == "ward" or (method == "average" and metric in ANGLES)):
        rows = rows.take(order, axis=0)
        is_copy = repeats_previous(rows)
        distinct, copies = np.flatnonzero(~is_copy), np.flatnonzero(is_copy)
        rows = rows[distinct] if len(copies) else rows
        pairs, heights = link_centres(
            rows, np.add.reduceat(sizes, distinct), method == "ward", pool
        )
        pairs = np.vstack([np.column_stack([copies - 1, copies]), distinct[pairs]])
        heights = np.append(np.zeros(len(copies)), heights)
    else:
        pairs, heights = link_matrix(space, order, sizes, method, pool)
    if not np.isfinite(heights).all():
        raise InputError(f"The heights of the method {method} overflow. Divide the data first.")
    rising = ascending(heights)
    return merge_edges(order[pairs[rising]].astype(np.int32), heights[rising], np.zeros(n))
