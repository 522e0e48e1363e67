import inspect

import numpy as np
import pytest
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

import mergetree as mt
from tests import oracles

X = np.random.default_rng(0).normal(size=(150, 3)) * [1, 2, 0.5] + 7 * np.eye(3)[np.arange(150) % 3]


def both(rows, **options):
    return mt.HDBSCAN(**options).fit(rows), cluster.HDBSCAN(copy=True, **options).fit(rows)


def assert_same_heights(ours, theirs):
    np.testing.assert_allclose(
        ours.tree_.to_linkage()[:, 2], theirs._single_linkage_tree_["value"], atol=1e-7
    )


def test_the_parameters_come_in_the_same_order():
    theirs = list(inspect.signature(cluster.HDBSCAN).parameters)
    assert list(inspect.signature(mt.HDBSCAN).parameters)[: len(theirs)] == theirs


@pytest.mark.filterwarnings("ignore:Data was converted")
@pytest.mark.parametrize(
    "options",
    [
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": "minkowski", "metric_params": {"p": 1}},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 4, 9])}},
        {"metric": "mahalanobis", "metric_params": {"V": np.cov(X.T)}},
        *({"metric": name} for name in ("canberra", "sqeuclidean", "correlation", "infinity")),
        {"metric": lambda a, b, k: k * np.abs(a - b).sum(), "metric_params": {"k": 2}},
        *(
            {"alpha": alpha, "algorithm": name}
            for alpha in (0.6, 1.5)
            for name in ("auto", "brute")
        ),
    ],
)
def test_the_same_tree(options):
    assert_same_heights(*both(X, **options))


@pytest.mark.parametrize("metric", ["braycurtis", "dice", "jaccard", "russellrao"])
def test_the_same_tree_of_bits(metric):
    bits = (np.random.default_rng(0).random((80, 40)) < 0.4).astype(float)
    assert_same_heights(*both(bits, metric=metric, algorithm="ball_tree", min_samples=3))


@pytest.mark.parametrize("has_diagonal", [False, True])
def test_min_samples_counts_the_stored_distances(has_diagonal):
    graph = kneighbors_graph(X, 60, mode="distance")
    graph = graph.maximum(graph.T).tolil()
    if has_diagonal:
        graph.setdiag(1e-300)
    assert_same_heights(*both(graph.tocsr(), metric="precomputed"))


def test_rows_that_are_not_finite_cuts_and_centres():
    ours, theirs = both(X, min_samples=1, min_cluster_size=10, store_centers="both")
    for name in ("centroids_", "medoids_"):
        np.testing.assert_allclose(
            *(sorted(getattr(each, name).tolist()) for each in (ours, theirs))
        )
    flawed = np.vstack([[[np.nan, np.inf, 0], [np.inf, 0, 0]], X])
    ours, theirs = both(flawed)
    assert ours.labels_[:2].tolist() == ours.predict(flawed)[:2].tolist() == [-3, -2]
    for cut in (0.8, 1.5, 3):
        assert oracles.partition(ours.dbscan_clustering(cut)) == oracles.partition(
            theirs.dbscan_clustering(cut)
        )


def test_degrees_near_the_equator_are_refused():
    with pytest.raises(mt.InputError, match="radians"):
        mt.HDBSCAN(metric="haversine").fit(X[:, :2] / 100 + [1.3, 103.8])
