"""Work that is shared out only among many rows gives what one thread would."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

import mergetree as mt
from mergetree.neighbours import graph
from mergetree.neighbours.prepare import Search
from mergetree.runtime import rowwise
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning import short
from mergetree.spanning.exact import exact_span
from tests import oracles
from tests.auto.test_approximating import LITTLE


def take_tasks_backward(monkeypatch):
    """That stands for any other order in which threads may come to them."""
    forward = Pool._shared
    monkeypatch.setattr(
        Pool,
        "_shared",
        lambda pool, work, items, stage: forward(pool, work, items[::-1], stage)[::-1],
    )


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(graph, "_BAND_ROWS", 4)
    monkeypatch.setattr(rowwise, "_PART_CELLS", 30)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("threads", [1, 5])
def test_graphs_in_bands_equal_dense_ones(threads):
    random = np.random.default_rng(0)
    neighbours = random.random((60, 60)).argsort()[:, :7].astype(np.int32)
    values, dense = random.random((60, 7)) * (random.random((60, 7)) < 0.8), np.zeros((60, 60))
    np.put_along_axis(dense, neighbours, values, 1)
    labels, points = np.arange(60) % 9, random.normal(size=(60, 8))
    members = labels == np.arange(9)[:, None]
    with Pool(threads) as pool:
        both = graph.symmetric(neighbours, values, pool)
        summed = csr_array(tuple(graph.summed_edges(both, labels, pool)), (9, 9))
        means = graph.group_means(points, labels, pool)
    assert np.array_equal(both.toarray(), dense + dense.T)
    assert both.has_canonical_format and both.nnz == np.count_nonzero(dense + dense.T)
    np.testing.assert_allclose(summed.toarray(), members @ (dense + dense.T) @ members.T)
    np.testing.assert_allclose(means, members @ points / members.sum(axis=1)[:, None])


def test_the_threads_change_nothing_among_many_rows():
    random, classes = np.random.default_rng(0), np.arange(70_000) % 4
    X = random.normal(size=(70_000, 8)) + 3.4 * np.eye(4, 8)[classes]
    one, many = (mt.analyze(X, exact=False, map="neighbours", jobs=jobs) for jobs in (1, 7))
    ours, theirs = one.columns(), many.columns()
    assert [name for name in ours if not np.array_equal(ours[name], theirs[name])] == []
    assert 0.8 < one.clustering.recall == many.clustering.recall < 1
    homes = [np.bincount(classes[one.labels == label]).argmax() for label in range(4)]
    is_right = np.array(homes)[one.labels] == classes
    assert is_right.mean() > 0.96
    assert roc_auc_score(is_right, ours["confidence"]) > 0.9


def test_hdbscan_of_many_rows_is_the_same_on_any_threads():
    X = np.random.default_rng(0).random((300_000, 2)).round(3)
    one, many = (mt.HDBSCAN(n_jobs=jobs).fit(X) for jobs in (1, 7))
    for name in ("labels_", "probabilities_", "outlier_scores_"):
        assert np.array_equal(getattr(one, name), getattr(many, name))


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("metric", ["tanimoto", "euclidean", "manhattan"])
def test_tied_neighbours_are_listed_alike_whichever_thread_is_first(metric, exact, monkeypatch):
    monkeypatch.setattr(short, "quick_effort", lambda _: LITTLE)
    X = (np.random.default_rng(0).random((3000, 40)) < 0.3) * 1.0
    search = Search(Pool(1), exact_span if exact else short.quick_span)
    space = make_space(X, metric, None, search.pool)
    span, near = search.run(space)
    take_tasks_backward(monkeypatch)
    other_span, other = search.run(space)
    assert np.array_equal(near.lists, other.lists)
    assert mt.merge_distortion(mt.cluster_tree(span), mt.cluster_tree(other_span)).value == 0


def test_a_rough_tree_is_the_same_whichever_thread_is_first(monkeypatch):
    random = np.random.default_rng(0)
    X = (
        random.normal(size=(40_000, 8))
        + 2 * random.normal(size=(1500, 8))[np.arange(40_000) % 1500]
    )
    space = make_space(X, "euclidean", None, Pool(1))
    span = short.quick_span(space, 4, Pool(1))
    take_tasks_backward(monkeypatch)
    assert np.array_equal(span.weights, short.quick_span(space, 4, Pool(1)).weights)
    assert span.length > mt.spanning_tree(X, min_samples=4).length


def test_the_order_of_many_rows_settles_no_tie():
    random = np.random.default_rng(0)
    centres = 0.6 * random.normal(size=(6, 64))
    X = random.normal(size=(42_000, 64)) + centres[np.arange(42_000) % 6] > 0
    order = random.permutation(len(X))
    one, other = (mt.find_clusters(rows, metric="tanimoto") for rows in (X, X[order]))
    assert oracles.partition(one.labels[order]) == oracles.partition(other.labels)
    assert np.array_equal(one.outlier_scores[order], other.outlier_scores)
