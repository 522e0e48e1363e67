import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster

import mergetree as mt
from tests import oracles
from tests.strategies import clouds, generators, with_min_samples


def by_definition(U, least):
    """Go down from each cluster, and return its best stability with the clusters that give it."""

    def select(members, born, is_root):
        rows, stability = members, 0
        while True:
            inside = U[np.ix_(rows, rows)]
            height = inside.max()
            parts = {tuple(rows[row < height]) for row in inside}
            large = [np.array(part) for part in parts if len(part) >= least]
            density = 1 / height if height else np.inf
            stability += (len(rows) - (len(large[0]) if len(large) == 1 else 0)) * (density - born)
            if len(large) != 1:
                break
            rows = large[0]
        below = [select(part, density, False) for part in large]
        total = sum(best for best, _ in below)
        if is_root or total > stability:
            return total, set().union(*(chosen for _, chosen in below))
        return stability, {frozenset(members.tolist())}

    return select(np.arange(len(U)), 0, True)[1]


@given(with_min_samples(clouds(rows=(2, 50)), most=4), st.integers(2, 6), generators)
def test_equals_the_definition_in_any_row_order(case, least, random):
    X, min_samples = case
    model, order = mt.HDBSCAN(least, min_samples), random.permutation(len(X))
    labels, strengths = model.fit(X).labels_, model.probabilities_
    U = oracles.merge_heights(oracles.reachability(oracles.distances(X), min_samples))
    assert oracles.partition(labels) == by_definition(U, least)
    assert oracles.partition(model.fit(X[order]).labels_) == oracles.partition(labels[order])
    assert np.array_equal(model.probabilities_, strengths[order])
    assert ((model.outlier_scores_ >= 0) & (model.outlier_scores_ <= 1)).all()


@given(
    generators,
    st.fixed_dictionaries(
        {
            "min_cluster_size": st.integers(2, 12),
            "cluster_selection_method": st.sampled_from(["eom", "leaf"]),
            "max_cluster_size": st.sampled_from([None, 30]),
            "metric": st.sampled_from(["euclidean", "l1", "cosine", "haversine"]),
        }
    ),
    st.booleans(),
)
def test_equals_scikit_learn_without_ties(random, options, is_single_allowed):
    X = (
        random.normal(size=(150, 2)) + random.integers(3, size=(150, 2)) * random.uniform(0, 5)
    ) / 20
    options["allow_single_cluster"] = is_single_allowed and not options["max_cluster_size"]
    ours = mt.HDBSCAN(min_samples=1, **options).fit(X)
    theirs = cluster.HDBSCAN(min_samples=1, copy=True, **options).fit(X)
    assert oracles.partition(ours.labels_) == oracles.partition(theirs.labels_)


def test_probabilities_equal_scikit_learns():
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.tile([[0, 0], [9, 0]], (100, 1))
    ours, theirs = mt.HDBSCAN(40, 1).fit(X), cluster.HDBSCAN(40, 1, copy=True).fit(X)
    assert ours.probabilities_ == pytest.approx(theirs.probabilities_)
    assert ours.outlier_scores_ == pytest.approx(1 - ours.probabilities_)


@pytest.mark.parametrize(
    ("epsilon", "sizes"), [(0, [3] * 4), (10, [6, 3, 3]), (40, [6, 6]), (900, [6, 6])]
)
def test_no_split_counts_below_epsilon(epsilon, sizes):
    X = (np.array([0, 10, 200, 230])[:, None] + [0, 1, 2]).reshape(-1, 1)
    assert np.bincount(mt.HDBSCAN(3, 1, epsilon).fit_predict(X)).tolist() == sizes


GRID = [[6, 1], [1, 4], [3, 7], [6, 7], [5, 1], [1, 1], [4, 3], [3, 4], [4, 2], [2, 3], [5, 6]]


@pytest.mark.parametrize(
    ("X", "options", "groups"),
    [
        ([[10], [11], [12], [17], [22], [23], [24]], (3, 2), [{0, 1, 2}, {4, 5, 6}]),
        ([*GRID, [4, 5], [4, 4], [1, 3]], (3, 2), [{1, 9, 13}, {6, 7, 8, 11, 12}]),
        ([[2, 3], [14, 8]] * 5 + [[2, 3], [60, -40]], (4,), [range(0, 11, 2), range(1, 10, 2)]),
    ],
)
def test_ties_are_not_settled_by_position(X, options, groups):
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(len(X))
        labels = mt.HDBSCAN(*options).fit_predict(np.array(X)[order])[order.argsort()]
        assert oracles.partition(labels) == set(map(frozenset, groups))


def test_degrees_are_not_taken_for_radians():
    with pytest.raises(mt.InputError, match="radians"):
        mt.HDBSCAN(2, metric="haversine").fit([[50, 10], [51, 10]])
