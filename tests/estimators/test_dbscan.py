import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import radius_neighbors_graph

import mergetree as mt


def check(labels, cores, distances, eps, min_samples, weights=None):
    """Compare with the definition."""
    is_near = distances <= eps
    is_core = is_near @ (np.ones(len(labels)) if weights is None else weights) >= min_samples
    assert cores is None or np.flatnonzero(is_core).tolist() == cores.tolist()
    expected = connected_components(is_near[is_core][:, is_core])[1] if is_core.any() else []
    assert labels[is_core].tolist() == list(expected)
    for row in np.flatnonzero(~is_core):
        to_cores = np.where(is_core & is_near[row], distances[row], np.inf)
        allowed = labels[to_cores == to_cores.min()] if to_cores.min() < np.inf else [-1]
        assert labels[row] in allowed


@given(
    st.integers(0, 10**6),
    st.integers(1, 400),
    st.sampled_from([1, 2, 3, 40]),
    st.sampled_from(["euclidean", "cityblock", "chebyshev"]),
    st.sampled_from([0.5, 1, 2, 2.5, 5, 9, 60]),
    st.integers(1, 30),
    st.booleans(),
)
def test_both_ways_follow_the_definition(seed, n, columns, metric, eps, min_samples, is_weighted):
    random = np.random.default_rng(seed)
    X = random.integers(3 if columns > 3 else random.integers(2, 60), size=(n, columns)) * 1.0
    weights = random.integers(4, size=n) + (np.arange(n) == 0) if is_weighted else None
    model = mt.DBSCAN(eps, min_samples, metric=metric).fit(X, sample_weight=weights)
    distances = cdist(X, X, metric)
    check(model.labels_, model.core_sample_indices_, distances, eps, min_samples, weights)
    assert np.array_equal(model.labels_at(eps), model.labels_)
    check(model.labels_at(2 * eps), None, distances, 2 * eps, min_samples, weights)
    order = random.permutation(n)
    again = model.fit_predict(X[order], sample_weight=None if weights is None else weights[order])
    first = mt.DBSCAN(eps, min_samples, metric=metric).fit_predict(X, sample_weight=weights)
    assert adjusted_rand_score(again, first[order]) == 1


@pytest.mark.parametrize(
    ("make", "options"),
    [
        *((lambda _: load_iris().data, {"eps": eps}) for eps in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7)),
        (lambda random: random.random((150_000, 2)), {"eps": 0.003}),
        (lambda random: random.normal(size=(20_000, 3)), {"eps": 0.4, "min_samples": 100}),
        (lambda random: random.normal(size=(3000, 60)), {"eps": 0.6, "metric": "cosine"}),
        (lambda random: random.random((500, 2)), {"eps": 0.04, "metric": "haversine"}),
        (lambda random: random.random((300, 2)), {"eps": 0.05, "metric": "minkowski", "p": 3}),
        (lambda random: csr_array(random.random((300, 5)).round(1)), {"eps": 0.33}),
        (
            lambda random: cdist(*[random.random((200, 2))] * 2),
            {"eps": 0.07, "metric": "precomputed"},
        ),
        (
            lambda random: radius_neighbors_graph(random.random((200, 2)), 0.1, mode="distance"),
            {"eps": 0.07, "metric": "precomputed"},
        ),
    ],
)
def test_core_rows_and_noise_are_scikit_learns(make, options):
    X = make(np.random.default_rng(0))
    ours, theirs = mt.DBSCAN(**options).fit(X), cluster.DBSCAN(**options).fit(X)
    cores = theirs.core_sample_indices_
    assert 0 < len(cores) < X.shape[0]
    assert np.array_equal(ours.core_sample_indices_, cores)
    assert np.array_equal(ours.labels_[cores], theirs.labels_[cores])
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert ours.components_.shape == theirs.components_.shape


def test_only_a_core_row_passes_its_label_on(tmp_path):
    X = np.array([[0], [0.5], [1], [2], [9]])
    model = mt.DBSCAN(1, 4).fit(X)
    model.save(tmp_path / "model")
    X[:] = 99
    for each in (model, mt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert each.predict([[1.9], [2], [2.1], [9]]).tolist() == [0, 0, -1, -1]
        assert each.labels_at(8).tolist() == [0] * 5
        assert each.tree_.cut(1).tolist() == [-1, -1, 0, -1, -1]
    assert mt.DBSCAN(1, 9).fit(X).predict([[99]]).tolist() == [-1]


def test_the_command_line(cli):
    X = np.random.default_rng(0).normal(size=(400, 2)) * [1, 30] + np.repeat([0, 200], 200)[:, None]
    pd.DataFrame(X, columns=["a", "b"]).to_csv("rows.csv", index=False)
    words = "cluster", "rows.csv", "--min-samples", 6, "-o", "out.csv"
    text = cli(*words, "--eps", 2, "--save-model", "model", "--report", "page.html").stdout
    written, model = pd.read_csv("out.csv"), mt.DBSCAN(2, 6).fit(X)
    assert "by DBSCAN" in text
    assert adjusted_rand_score(written.cluster, model.labels_) == 1
    assert np.flatnonzero(written.is_core).tolist() == model.core_sample_indices_.tolist()
    cli(*words, "--method", "dbscan", "--height", 2)
    assert pd.read_csv("out.csv").equals(written)
    cli("assign", "model", "rows.csv", "-o", "again.csv")
    assert pd.read_csv("again.csv").cluster.equals(written.cluster)
    assert "needs --eps" in cli.error("cluster", "rows.csv", "--method", "dbscan")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_of_zeros_are_noise_under_cosine(form):
    X = np.vstack([np.eye(3)[np.arange(12) % 2], np.zeros((7, 3))])
    model = mt.DBSCAN(0.3, metric="cosine").fit(form(X))
    assert model.labels_.tolist() == [0, 1] * 6 + [-1] * 7
    assert model.predict(form(X)).tolist() == model.labels_.tolist()


@pytest.mark.parametrize("square", [2, 3, 5, 6])
def test_labels_at_the_fitted_distance_are_the_fitted_ones_on_a_lattice(square):
    X = np.random.default_rng(0).integers(0, 12, (600, 3)).astype(float)
    model = mt.DBSCAN(square**0.5, min_samples=8).fit(X)
    assert np.array_equal(model.labels_at(square**0.5), model.labels_)
