import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.clusters.branches import Branches
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.exact import exact_span
from mergetree.spanning.neighbours import Neighbourhood
from tests import oracles
from tests.strategies import bit_rows, clouds, generators


def blobs(sizes, d=2, apart=8, seed=0):
    classes = np.repeat(range(len(sizes)), sizes)
    centres = (
        np.eye(len(sizes), d) / np.sqrt(2)
        if d >= len(sizes)
        else np.eye(1, d) * classes[np.cumsum(sizes) - 1, None]
    )
    return np.random.default_rng(seed).normal(size=(len(classes), d)) + apart * centres[
        classes
    ], classes


@pytest.mark.parametrize(
    ("X", "classes"),
    [
        make_moons(500, noise=0.06, random_state=0),
        make_circles(800, noise=0.04, factor=0.5, random_state=0),
        blobs([900, 300, 100], apart=9),
        blobs([2000, 2000, 12], apart=12),
        blobs([3000, 10], 10, apart=14),
        blobs([150] * 4, 30, apart=6),
        blobs([4] * 5, 1, apart=100),
        (blobs([300, 300])[0].round(), blobs([300, 300])[1]),
    ],
    ids=["moons", "circles", "uneven", "small", "small in 10-D", "overlapping", "tiny", "rounded"],
)
def test_known_groups_are_found(X, classes):
    found = mt.find_clusters(X)
    assert found.n_clusters == classes.max() + 1
    assert adjusted_rand_score(classes, found.labels) > 0.9
    assert found.n_clusters not in found.alternatives


@pytest.mark.parametrize("form", ["condensed", "graph", "sparse", "bits", "callable"])
def test_rows_without_places(form):
    X, classes = blobs([60, 40, 30], 3, apart=20)
    D = oracles.distances(X)
    data, metric = {
        "condensed": (pdist(X), "precomputed"),
        "graph": (sparse.coo_array(np.where(D < 17, D, 0)), "precomputed"),
        "sparse": (sparse.csr_array(X), "euclidean"),
        "bits": (
            np.repeat(np.eye(3)[classes], 60, 1)
            != (np.random.default_rng(0).random((130, 180)) < 0.03),
            "jaccard",
        ),
        "callable": (X, lambda a, b: np.abs(a - b).sum()),
    }[form]
    assert mt.find_clusters(data, metric=metric).labels.tolist() == classes.tolist()


def test_the_penguins_are_three_species(penguins):
    table = pd.read_csv(penguins).dropna(subset="body_mass_g")
    found = mt.find_clusters(table.iloc[:, 2:6], scale="zscore")
    assert adjusted_rand_score(table.species, found.labels) > 0.9
    assert found.alternatives[0] == 2
    assert 0.5 < found.is_core.mean() < 1


@pytest.mark.parametrize("digits", [9, 0])
def test_data_with_one_mode_are_one_cluster(digits):
    random = np.random.default_rng(0)
    shapes = random.normal, random.uniform, random.lognormal
    samples = [
        (4 * draw(size=(300, d))).round(digits)
        for draw in shapes
        for d in (1, 2, 5, 20)
        for _ in range(3)
    ]
    assert np.mean([mt.find_clusters(X).n_clusters == 1 for X in samples]) >= 0.9


def test_dense_spots_in_a_loose_cloud_leave_the_rest_as_noise():
    X = np.random.default_rng(0).normal(size=(3000, 50))
    X[:300] = X[:300:30].repeat(30, axis=0) + 0.3 * X[300:600]
    X[300:600] = np.random.default_rng(1).normal(size=(300, 50))
    found = mt.find_clusters(X)
    assert found.n_clusters >= 10
    assert (found.labels[300:] == -1).mean() > 0.8
    assert len(set(found.labels[:300:30])) == 10


@settings(max_examples=40)
@given(clouds(rows=(1, 150), columns=(1, 8)), generators, st.none() | st.integers(1, 6))
def test_any_row_order_gives_the_same_partition(X, random, wanted):
    order = random.permutation(len(X))
    try:
        found = mt.find_clusters(X, wanted, n_jobs=1)
    except mt.InputError:
        heights = np.append(0, mt.spanning_tree(X).weights)
        assert wanted > len(X) or heights[len(X) - wanted] == heights[len(X) - wanted + 1]
        return
    shuffled = mt.find_clusters(X[order], wanted, n_jobs=3)
    assert oracles.partition(shuffled.labels) == oracles.partition(found.labels[order])
    assert wanted in (None, found.n_clusters)
    exact = mt.cluster_tree(X, min_samples=found.tree.origin.min_samples)
    assert mt.merge_distortion(found.tree, exact).value == 0
    assert sorted(order[[outlier.row for outlier in shuffled.outliers]]) == sorted(
        o.row for o in found.outliers
    )


@settings(max_examples=15)
@given(bit_rows(rows=(400, 900)), generators)
def test_tied_bits_too(X, random):
    order = random.permutation(len(X))
    found, shuffled = (
        mt.find_clusters(X, metric="jaccard"),
        mt.find_clusters(X[order], metric="jaccard"),
    )
    assert oracles.partition(shuffled.labels) == oracles.partition(found.labels[order])


def test_a_number_that_cannot_be_reached_is_explained():
    with pytest.raises(mt.InputError, match="fewer distinct rows"):
        mt.find_clusters([0, 0, 5, 5], 3)
    with pytest.raises(mt.InputError, match="needs the rows"):
        mt.find_clusters(mt.cluster_tree([0, 1]))


@given(clouds(rows=(2, 60)), generators)
def test_prominences_equal_a_walk_down_each_side(X, random):
    tree = mt.cluster_tree(X + random.normal(0, 0.01, X.shape), min_samples=2)
    nodes, branches = tree.nodes, Branches(tree, 2)
    sizes = random.integers(1, nodes.size[branches.ends] + 1)

    def reached(node, size):
        children = [c for c in np.flatnonzero(nodes.parent == node) if c != node]
        largest = max(children, key=nodes.size.__getitem__, default=None)
        return (
            reached(largest, size)
            if children and nodes.size[largest] >= size
            else nodes.birth[node]
        )

    sides = zip(branches.ends, branches.rivals(branches.ends), sizes, strict=True)
    expected = [
        np.log(nodes.death[end] / max(reached(end, k), reached(rival, k)))
        for end, rival, k in sides
    ]
    assert branches.prominences(branches.ends, sizes).tolist() == pytest.approx(expected)


@given(clouds(rows=(1, 60)), st.sampled_from(["euclidean", "hamming"]))
def test_neighbours_are_the_nearest_distinct_rows(X, metric):
    X = X[np.lexsort(X.T)]
    with Pool(2) as pool:
        near = Neighbourhood(make_space(X, metric, None, pool), 1, pool, exact_span)
    neighbours, distances = near.nearest(np.arange(len(X)))
    D, firsts = oracles.distances(X, metric), np.unique(X, axis=0, return_index=True)[1]
    for row in range(len(X)):
        is_sure = distances[row] < np.inf
        assert D[row, neighbours[row, is_sure]].tolist() == distances[row, is_sure].tolist()
        assert (
            distances[row, is_sure].tolist()
            == np.sort(D[row, firsts])[1:][: is_sure.sum()].tolist()
        )


@pytest.mark.parametrize("metric", ["haversine", "cosine"])
def test_rounding_is_undone_before_rows_become_unit_vectors(metric):
    X = np.round(np.random.default_rng(0).normal([48, 11], 0.15, (1000, 2)), 1)
    assert mt.find_clusters(X, metric=metric).n_clusters == 1
    assert not mt.tendency(X, metric=metric).clustered


@pytest.mark.parametrize(("levels", "other"), [(3, 0), (3, 1), (7, 1)])
def test_evenly_spaced_groups_are_not_taken_for_rounding(levels, other):
    X = np.random.default_rng(0).normal(0, other, (100 * levels, 2))
    X[:, 1] = np.arange(levels).repeat(100) * 100
    assert np.bincount(mt.find_clusters(X).labels).tolist() == [100] * levels


@pytest.mark.parametrize("form", ["sparse", "callable", "bits"])
@settings(max_examples=8)
@given(generators)
def test_a_told_number_among_ties_in_any_row_order(form, random):
    X, order = random.poisson(0.7, (60, 6)) * 1.0, random.permutation(60)
    X = X > 0 if form == "bits" else X
    wrap = sparse.csr_array if form == "sparse" else np.asarray
    metric = {"sparse": "euclidean", "callable": lambda a, b: abs(a - b).sum(), "bits": "jaccard"}[
        form
    ]
    try:
        labels = mt.find_clusters(wrap(X), 3, metric).labels
    except mt.InputError:
        reject()
    assert oracles.partition(
        mt.find_clusters(wrap(X[order]), 3, metric).labels
    ) == oracles.partition(labels[order])
    assert form != "bits" or len(np.unique(np.column_stack([X, labels]), axis=0)) == len(
        np.unique(X, axis=0)
    )


def test_a_trees_own_edges_are_a_graph_with_its_clusters():
    X, classes = blobs([20, 20], apart=20)
    span = mt.spanning_tree(X)
    graph = sparse.coo_array((span.weights, tuple(span.edges.T)), shape=(40, 40))
    assert mt.find_clusters(graph, metric="precomputed").labels.tolist() == classes.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_threads_do_not_decide_among_ties(form, metric):
    random = np.random.default_rng(4)
    X = (random.random((5, 48)) < 0.3)[random.integers(0, 5, 2000)] ^ (
        random.random((2000, 48)) < 0.06
    )
    first, *others = (
        mt.find_clusters(form(X * 1.0), 8, metric, n_jobs=jobs).labels for jobs in (1, 2, 5)
    )
    assert all((labels == first).all() for labels in others)


@pytest.mark.parametrize("n", [1000, 10_000])
def test_a_few_finer_values_do_not_hide_the_rounding(n):
    random = np.random.default_rng(0)
    X = random.normal([57, 0], [2.2, 1], (n, 2))
    X[:, 0] = np.where(random.random(n) < 0.98, X[:, 0].round(), X[:, 0].round(1))
    assert mt.find_clusters(X).n_clusters == 1
    assert mt.density_tree(X[:, 0]).n_significant == 1


def test_a_frame_with_longitude_first_is_refused():
    frame = pd.DataFrame({"lon": np.arange(9.0), "lat": 50.0})
    for run in (
        mt.TreeClustering(metric="haversine").fit,
        lambda X: mt.spanning_tree(X, "haversine"),
    ):
        with pytest.raises(mt.InputError, match="swapped"):
            run(frame)


@pytest.mark.parametrize("apart", [10, 100])
def test_tight_groups_of_rounded_values_are_no_heaps(apart):
    X = np.random.default_rng(0).normal(apart * np.arange(5).repeat(100)[:, None], 0.5, (500, 2))
    assert mt.find_clusters(X.round()).n_clusters == 5
    assert mt.density_tree(X[:, 0].round()).n_significant == 5
