"""Given distances as scikit-learn's HDBSCAN reads them, with its errors' key words."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csgraph, issparse

from mergetree.errors import InputError
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph, Matrix, make_given
from mergetree.spanning.graph import kruskal
from mergetree.spanning.queries import least_entries
from mergetree.spanning.sorting import sort_edges
from mergetree.spanning.tree import SpanningTree


def dense_distances(values: Any, pool: Pool) -> Matrix | Graph:
    """Check a matrix. A diagonal above 0 is ignored, unless it shows these to be similarities."""
    if np.isnan(values.min()):
        raise InputError("np.nan values found in precomputed-dense distances. Use inf for no edge.")
    if (
        values.shape[0] == values.shape[1]
        and values.diagonal().any()
        and (values.diagonal() <= values.min(axis=1)).all()
    ):
        values = values.copy()
        np.fill_diagonal(values, 0)
    return _checked(values, pool)


def stored_distances(values: Any, pool: Pool) -> Matrix | Graph:
    """Take the entries of a sparse matrix as edges. Its diagonal counts for nothing."""
    entries = values.tocoo()
    is_edge = entries.row != entries.col
    places = entries.row[is_edge], entries.col[is_edge]
    return _checked(coo_array((entries.data[is_edge], places), values.shape).tocsr(), pool)


def sparse_span(values: Any, min_samples: int, max_distance: float, pool: Pool) -> SpanningTree:
    """Span a graph in which a row counts for its own ``min_samples`` only if that is stored."""
    assert issparse(values)
    if not max_distance and np.diff(values.indptr).min() < min_samples:
        raise InputError(
            f"There exists points with fewer than {min_samples} stored distances, "
            f"such as row {np.diff(values.indptr).argmin()}. "
            "Store more, or give a max_distance in metric_params."
        )
    if (pieces := csgraph.connected_components(values, directed=False, return_labels=False)) > 1:
        raise InputError(
            f"HDBSCAN cannot be performed on a disconnected graph, and this has {pieces:,} pieces. "
            "Fit each on its own, or use "
            "mergetree.analyze(X, metric='precomputed', method='hdbscan')."
        )
    graph = _checked(values, pool)
    assert isinstance(graph, Graph)
    core_distances = least_entries(values, min_samples).distances[:, -1]
    weights = np.maximum(graph.weights, core_distances[graph.ends].max(axis=1))
    weights[weights == np.inf] = max_distance or np.inf
    is_taken = kruskal(weights.argsort(), graph.ends, len(graph)) & (weights < np.inf)
    ends, weights = graph.ends[is_taken], weights[is_taken]
    np.minimum.at(core_distances, ends.ravel(), weights.repeat(2))  # No row joins before its birth.
    kind = "linkage" if max_distance else "exact"
    origin = replace(graph.origin, min_samples=min_samples, kind=kind)
    return SpanningTree(*sort_edges(ends, weights, pool), core_distances, origin)


def _checked(values: Any, pool: Pool) -> Matrix | Graph:
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"The precomputed distance matrix must be square, but has shape {values.shape}."
        )
    try:
        return make_given(values, pool)
    except InputError as error:
        raise InputError(
            f"The precomputed distance matrix has wrong values. {error}", error.row
        ) from error
