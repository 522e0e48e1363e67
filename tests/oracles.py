"""Slow, obvious versions of the fast routines, straight from the definitions."""

import math
from fractions import Fraction

import numpy as np


def distances(X, metric="euclidean"):
    """All pairs. Sums run in column order, so the plain metrics agree with ours to the bit."""
    X = np.asarray(X, float).reshape(len(X), -1)
    if metric == "haversine":
        return _great_circles(X)
    if metric == "cosine":
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        return distances(unit) ** 2 / 2
    gaps = np.abs(X[:, None] - X)
    if metric == "euclidean":
        return np.sqrt(np.cumsum(gaps**2, axis=2)[..., -1])
    if metric == "manhattan":
        return np.cumsum(gaps, axis=2)[..., -1]
    if metric == "chebyshev":
        return gaps.max(axis=2)
    differing = (gaps != 0).sum(axis=2)
    if metric == "hamming":
        return differing / X.shape[1]
    assert metric == "jaccard"
    return differing / np.maximum((X[:, None] + X > 0).sum(axis=2), 1)


def gower(frame):
    """By the definition, for a pandas frame. Two flags that are both false do not count."""
    total, counted, shared = np.zeros((3, len(frame), len(frame)))
    for _, column in frame.items():
        both = np.outer(column.notna(), column.notna())
        shared += both
        if getattr(column.dtype, "ordered", False):
            column = column.cat.codes.where(column.notna())
        if column.dtype.kind in "if":
            values = column.to_numpy(float)
            gaps = np.abs(values[:, None] - values) / (column.max() - column.min() or 1)
        else:
            cells = column.astype(str).to_numpy(object)
            gaps = cells[:, None] != cells
            both &= ~np.outer(cells == "False", cells == "False")
        total, counted = total + np.where(both, gaps, 0), counted + both
    return np.where(shared, total / counted.clip(1), 1) * ~np.eye(len(frame), dtype=bool)


def _great_circles(degrees):
    lat, lon = np.radians(degrees).T
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    sines = np.linalg.norm(np.cross(unit[:, None], unit), axis=2)
    return 6371.0088 * np.arctan2(sines, unit @ unit.T) * ~np.eye(len(unit), dtype=bool)


def exact_euclidean(rows):
    """All pairs in rational arithmetic, for values that float64 sums would get wrong."""
    rows = [[Fraction(value) for value in row] for row in rows]

    def root(square):
        shift = 2 * 1200
        return float(Fraction(math.isqrt(int(square * 4**shift)), 2**shift))

    return np.array(
        [[root(sum((a - b) ** 2 for a, b in zip(x, y, strict=True))) for y in rows] for x in rows]
    )


def reachability(D, min_samples=1):
    """Mutual reachability. The diagonal holds the core distances."""
    core = np.sort(D, axis=1)[:, min_samples - 1]
    return np.maximum(D, np.maximum(core[:, None], core))


def forest_weights(W):
    """Prim's algorithm. An infinite weight is no edge."""
    reach, outside, weights = np.full(len(W), np.inf), list(range(len(W))), []
    while outside:
        row = outside.pop(int(reach[outside].argmin()))
        weights.append(reach[row])
        reach = np.minimum(reach, W[row])
    return np.sort([weight for weight in weights if weight < np.inf])


def merge_heights(W):
    """The least, over paths, of the longest step."""
    U = np.array(W, float)
    for via in range(len(U)):
        U = np.minimum(U, np.maximum(U[:, via, None], U[via]))
    return U


def all_merge_heights(tree):
    rows = np.arange(tree.n_points)
    return tree.merge_height(rows[:, None], rows)


def partition(labels):
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == k).tolist()) for k in set(labels.tolist()) - {-1}}


def cut(U, height):
    return {frozenset(np.flatnonzero(row <= height).tolist()) for row in U} - {frozenset()}


def clusters(U):
    """Map each cluster's members to its birth and death."""
    found = {}
    for members in set().union(*(cut(U, height) for height in np.unique(U[np.inf > U]))):
        inside = np.isin(np.arange(len(U)), list(members))
        found[members] = (U[inside][:, inside].max(), U[inside][:, ~inside].min(initial=np.inf))
    return found


def as_multiset(dots):
    return sorted(map(tuple, np.asarray(dots).tolist()))


def assert_minimal(span, W, **tolerance):
    """The edges form a forest, have their true weights, and no forest is shorter."""
    tolerance = {"rtol": 0} | tolerance
    np.testing.assert_allclose(span.weights, forest_weights(W), **tolerance)
    np.testing.assert_allclose(span.core_distances, W.diagonal(), **tolerance)
    np.testing.assert_allclose(span.weights, W[tuple(span.edges.T)], **tolerance)
    piece = np.arange(len(W))
    for a, b in span.edges:
        assert piece[a] != piece[b]
        piece[piece == piece[a]] = piece[b]
