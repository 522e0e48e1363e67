import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV

import mergetree as mt
from tests import oracles


def brute_dbcv(X, labels):
    """The paper's definitions. Kruskal's algorithm tries the shorter of two tied edges first."""
    D, core = oracles.distances(X), np.zeros(len(X))
    clusters = [sorted(rows) for rows in oracles.partition(labels) if len(rows) > 1]
    for rows in clusters:
        for i in rows:
            core[i] = np.mean([D[i, j] ** -X.shape[1] for j in rows if j != i]) ** (-1 / X.shape[1])
    W, inner, sparseness = np.maximum(D, np.maximum(core[:, None], core)), [], []
    for rows in clusters:
        piece, edges = np.arange(len(X)), []
        for *_, i, j in sorted((W[i, j], D[i, j], i, j) for i in rows for j in rows if i < j):
            if piece[i] != piece[j]:
                piece[piece == piece[j]] = piece[i]
                edges.append((i, j))
        nodes = [i for i in rows if np.ravel(edges).tolist().count(i) > 1]
        sparseness.append(
            max(W[edge] for edge in [e for e in edges if set(e) <= set(nodes)] or edges)
        )
        inner.append(nodes or rows)
    total = 0
    for rows, ours, sparse in zip(clusters, inner, sparseness, strict=True):
        gap = min(W[np.ix_(ours, theirs)].min() for theirs in inner if theirs is not ours)
        total += len(rows) * (gap - sparse) / max(gap, sparse)
    return total / len(X)


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0, 8))
def test_it_equals_the_definition(seed, d, apart):
    random = np.random.default_rng(seed)
    labels = np.append([0, 0, 1, 1], random.integers(-1, 5, 30))
    X = random.normal(size=(len(labels), d)) + apart * labels[:, None]
    expected = pytest.approx(brute_dbcv(X, labels))
    assert mt.dbcv(X, labels) == expected
    assert mt.dbcv(oracles.distances(X), labels, "precomputed", dimension=d) == expected


def test_copies_many_columns_and_too_few_clusters():
    X = (
        np.random.default_rng(0).normal(size=(40, 600)).repeat(2, axis=0)
        + np.repeat([0, 5], 40)[:, None]
    )
    assert 0.5 < mt.dbcv(X, np.repeat([0, 1], 40)) < 1
    assert mt.dbcv(X, [0] * 80) == mt.dbcv(X, [-1] * 80) == 0
    with pytest.raises(mt.InputError, match="80 whole numbers"):
        mt.dbcv(X, [0, 1])


def test_it_guides_a_search():
    X = np.random.default_rng(0).normal(size=(300, 2)) + 12 * (np.arange(300) % 3)[:, None]
    model, grid = mt.HDBSCAN(cluster_selection_method="leaf"), {"min_cluster_size": [3, 40, 150]}
    assert GridSearchCV(model, grid, scoring=mt.dbcv_scorer, cv=[(np.arange(300),) * 2]).fit(
        X
    ).best_params_ == {"min_cluster_size": 40}


def test_the_scorer_measures_as_the_estimator_does():
    random = np.random.default_rng(0)
    X = (np.eye(3)[np.arange(150) % 3] + random.normal(0, 0.02, (150, 3))) * random.lognormal(
        0, 2, (150, 1)
    )
    X[0] = np.nan
    assert mt.dbcv_scorer(mt.HDBSCAN(20, metric="cosine").fit(X), X) > 0.9
