"""The exact spanning tree of any space."""

from dataclasses import replace
from typing import Any

from mergetree.runtime.choices import row_count
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.duplicates import find_duplicates
from mergetree.spanning.kdtree.engine import kdtree_edges
from mergetree.spanning.sorting import sort_edges
from mergetree.spanning.tree import SpanningTree


def spanning_tree(
    X: Any,
    metric: str = "euclidean",
    min_samples: int = 1,
    scale: str | None = None,
    n_jobs: int | None = None,
) -> SpanningTree:
    """Build the exact minimum spanning tree of the rows of ``X``."""
    with Pool(n_jobs) as pool:
        space = make_space(X, metric, scale)
        min_samples = row_count("min_samples", min_samples, len(space))
        twins = find_duplicates(space.rows, pool)
        distinct = space.take(twins.distinct) if len(twins.repeats) else space
        edges = kdtree_edges(distinct.rows, space.norm, twins.copies, min_samples, pool)
        ends, weights, core = twins.restore(edges)
        ends, weights = sort_edges(ends, weights, pool)
    origin = replace(space.origin, min_samples=min_samples)
    return SpanningTree(ends, weights, core, origin)
