"""Zahn's cut: remove the edges that are much longer than those around them."""

from typing import NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import labels_at
from mergetree.hierarchy.nodes import merge_edges
from mergetree.runtime.arrays import Flags, Indices
from mergetree.spanning.tree import SpanningTree


class ZahnCut(NamedTuple):
    """Each row's label, and for each of the tree's edges whether it was cut."""

    labels: Indices
    is_cut: Flags


def zahn_cut(span: SpanningTree) -> ZahnCut:
    """Cut each edge that exceeds twice the mean, and the mean by two deviations, on both sides.

    A side is the other edges within two steps of an end. With ties the result depends on which
    tree was built, and there is no certificate.

    Parameters
    ----------
    span
        A ``SpanningTree``.

    Returns
    -------
    ZahnCut
        Each row's cluster in ``labels``, and whether each edge ``is_cut``.

    Examples
    --------
    >>> import mergetree as mt
    >>> span = mt.spanning_tree([0, 1, 2, 3, 10, 11, 12, 13, 50, 60, 70, 80])
    >>> span.weights[mt.zahn_cut(span).is_cut].tolist()
    [7.0, 37.0]
    """
    if not isinstance(span, SpanningTree):
        raise InputError(f"Expected the result of spanning_tree, not {type(span).__name__}.")
    is_long = span.weights > 0
    # Equal rows are one vertex.
    ends, lengths = _pieces(span, ~is_long)[span.edges[is_long]], span.weights[is_long]
    lengths = np.ldexp(lengths, -np.frexp(lengths.max(initial=1e-300))[1])
    sums = []
    for power in range(3):
        at_vertex = np.bincount(ends.ravel(), lengths.repeat(2) ** power, 1)
        opposite = at_vertex[ends[:, ::-1]]
        sums.append(np.bincount(ends.ravel(), opposite.ravel(), 1)[ends] - opposite)
    count = np.maximum(sums[0], 1)
    mean = sums[1] / count
    deviation = np.sqrt(np.maximum(sums[2] / count - mean**2, 0))
    bar = (mean + np.maximum(mean, 2 * deviation)) * (1 + 1e-9)  # A tie stays one, though rounded.
    is_cut = np.zeros(len(is_long), np.bool_)
    is_cut[is_long] = (lengths[:, None] > bar).all(axis=1) & sums[0].any(axis=1)
    return ZahnCut(_pieces(span, ~is_cut), is_cut)


def _pieces(span: SpanningTree, is_kept: Flags) -> Indices:
    nodes = merge_edges(span.edges[is_kept], np.zeros(is_kept.sum()), np.zeros(span.n_points))
    return labels_at(nodes, 0)
