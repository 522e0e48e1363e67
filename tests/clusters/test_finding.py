import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from scipy.stats import norm
from sklearn.datasets import load_wine, make_circles, make_moons, make_s_curve
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.clusters.auto.branches import Branches
from mergetree.clusters.auto.evidence import LeakTest
from mergetree.clusters.auto.graph import between_groups, neighbour_graph
from mergetree.clusters.auto.prepare import Preparation
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import make_space
from mergetree.spanning.exact import exact_span
from mergetree.spanning.neighbours import span_with_neighbours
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
    with Pool(2) as pool:
        near = span_with_neighbours(make_space(X, metric, None, pool), 1, 18, pool, exact_span)[1]
    neighbours, distances = near.of(np.arange(len(X)))
    D, firsts = oracles.distances(X, metric), np.unique(X, axis=0, return_index=True)[1]
    for row in range(len(X)):
        is_used = distances[row] < np.inf
        assert D[row, neighbours[row, is_used]].tolist() == distances[row, is_used].tolist()
        assert distances[row, is_used].tolist() == np.sort(D[row, firsts])[1:19].tolist()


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


def scaled_wine():
    X, classes = load_wine(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), classes


def test_wine_keeps_its_cultivars_when_a_row_is_dropped():
    X, classes = scaled_wine()
    for row in range(0, len(X), 6):
        labels = mt.find_clusters(np.delete(X, row, axis=0)).labels
        assert adjusted_rand_score(np.delete(classes, row), labels) > 0.75


@pytest.mark.parametrize("digits", [9, 0])
@pytest.mark.parametrize("d", [2, 12])
@settings(max_examples=6)
@given(generators)
def test_changes_that_should_not_matter(d, digits, random):
    X = (3 * blobs([150, 100, 60], d, 4.5, random.integers(1000))[0]).round(digits)
    expected = oracles.partition(mt.find_clusters(X).labels)
    for changed in (X[:, ::-1], 1.0001 * X, X + random.normal(0, 1e-9, X.shape)):
        assert oracles.partition(mt.find_clusters(changed).labels) == expected


@pytest.mark.parametrize(("d", "metric"), [(2, "euclidean"), (20, "euclidean"), (20, "cosine")])
def test_a_matrix_gives_the_clusters_of_its_rows(d, metric):
    X = blobs([500, 300, 224], d, 5)[0]
    labels = mt.find_clusters(X, metric=metric).labels
    assert labels.max() == 2
    assert (mt.find_clusters(pdist(X, metric), metric="precomputed").labels == labels).all()


@pytest.mark.parametrize("noise", [0, 1e-6])
@pytest.mark.parametrize("d", [2, 40])
def test_copies_count_once(d, noise):
    X = blobs([120] * 3, d, 6)[0]
    copies = np.where(np.arange(len(X)) % 20, 1, 8)
    repeated = X.repeat(copies, axis=0)
    repeated += np.random.default_rng(0).normal(0, noise, repeated.shape)
    expected = mt.find_clusters(X).labels.repeat(copies)
    assert oracles.partition(mt.find_clusters(repeated).labels) == oracles.partition(expected)


@pytest.mark.parametrize("metric", ["euclidean", "hamming"])
def test_among_a_few_bits_the_counts_are_the_evidence(metric):
    random, classes = np.random.default_rng(0), np.arange(2).repeat(1000)
    X = classes[:, None] ^ (random.random((2000, 7)) < 0.1)
    assert adjusted_rand_score(classes, mt.find_clusters(X, metric=metric).labels) > 0.95
    assert mt.find_clusters(random.random((2000, 7)) < 0.4, metric=metric).n_clusters == 1


def test_a_far_heap_of_equal_rows_is_a_cluster():
    X = np.vstack([np.random.default_rng(0).normal(size=(200, 5)), np.full((80, 5), 30)])
    found = mt.find_clusters(X)
    assert np.bincount(found.labels).tolist() == [200, 80]
    assert [(each.nearest, each.significant) for each in found.evidence] == [(1, True), (0, True)]


def test_empty_documents_do_not_tie_the_topics_together():
    random, topics = np.random.default_rng(0), np.arange(4).repeat(100)
    X = (random.random((400, 800)) < 0.02 + 0.1 * (np.arange(800) // 200 == topics[:, None])) * 1.0
    X = np.vstack([X / np.linalg.norm(X, axis=1, keepdims=True), np.zeros((3, 800))])
    assert adjusted_rand_score(topics, mt.find_clusters(sparse.csr_array(X)).labels[:400]) > 0.95


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=3000),
        lambda random: random.normal(500, 50, 100).round(),
        lambda random: random.random((1500, 5)),
        lambda random: random.standard_cauchy((2000, 4)),
        lambda random: np.hstack([random.poisson(0.7, (600, 1)), random.normal(0, 0.5, (600, 3))]),
        lambda random: (
            np.pad(make_s_curve(800, random_state=random.integers(99))[0], [(0, 0), (0, 7)])
            + random.normal(0, 0.03, (800, 10))
        ),
    ],
    ids=["long column", "rounded column", "uniform", "Cauchy", "a count", "surface"],
)
def test_no_false_clusters(draw):
    random = np.random.default_rng(0)
    assert sum(mt.find_clusters(draw(random)).n_clusters == 1 for _ in range(10)) >= 8


def test_overlapping_groups_are_found_beside_far_ones():
    X, classes = blobs([150] * 6, 30, apart=5.5)
    X[:, -1] += 40 * (classes // 2)
    assert adjusted_rand_score(classes, mt.find_clusters(X).labels) > 0.9


@settings(max_examples=30)
@given(st.sampled_from([1, 2, 8]), st.integers(1, 9), st.none() | st.integers(1, 12), generators)
def test_levels_are_nested_and_each_has_its_evidence(d, count, wanted, random):
    X = random.normal(0, 4, (count, d)).repeat(40, axis=0) + random.normal(size=(40 * count, d))
    found = mt.find_clusters(X, wanted)
    assert 1 <= len(found.levels) <= 6
    assert any((labels == found.labels).all() for labels in found.levels)
    for coarse, fine in pairwise(found.levels):
        assert coarse.max() < fine.max()
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    for number, labels in enumerate(found.levels):
        level = found.at_level(number)
        assert (level.labels == labels).all()
        assert len(level.evidence) == labels.max() + 1


@pytest.mark.parametrize("d", [2, 10])
def test_the_evidence_tells_clusters_from_slices(d):
    X = blobs([200, 150, 100], d, 7)[0]
    found = mt.find_clusters(X).evidence
    assert all(each.significant and each.nearest != k for k, each in enumerate(found))
    assert not any(each.significant for each in mt.find_clusters(X[:200], 2).evidence)


@given(clouds(rows=(2, 40)))
def test_the_graph_equals_its_definition(X):
    with Pool(1) as pool:
        space = make_space(X, "euclidean", None, pool)
        rows = Preparation(space, None, pool, exact_span, for_map=True).rows
    D, counts = oracles.distances(rows.space.rows), rows.counts.astype(int)
    k = min(15, max(math.isqrt(counts.sum()), 4))
    expected = np.zeros_like(D)
    for row, last in enumerate(rows.near.of(np.arange(len(D)))[1][:, -1]):
        others = np.delete(np.arange(len(D)), row)
        ranked = np.sort(D[row, others].repeat(counts[others]))
        weights = np.arange(1, len(ranked) + 1) ** -0.5 * (np.arange(len(ranked)) < k)
        for other in others[D[row, others] * (1 + 1e-6) < last]:
            is_tied = np.isclose(ranked, D[row, other], rtol=1e-6, atol=0)
            expected[row, other] = counts[row] * counts[other] * weights[is_tied].mean()
    most = counts * k * (np.arange(1, k + 1) ** -0.5).sum()
    expected /= np.maximum(expected.sum(axis=0) / most, 1) ** 2
    assert neighbour_graph(rows).toarray() == pytest.approx(expected + expected.T)


@given(generators)
def test_the_leak_equals_its_definition(random):
    X = random.normal(size=(80, 6))
    with Pool(1) as pool:
        space = make_space(X, "euclidean", None, pool)
        rows = Preparation(space, None, pool, exact_span, for_map=True).rows
    X, graph = rows.space.rows, neighbour_graph(rows)
    a, b = np.split(random.permutation(80)[:60], [25])
    both, W = np.concatenate([a, b]), graph.toarray()

    def square_to(group, row):
        return ((X[row] - X[group[group != row]].mean(axis=0)) ** 2).sum()

    along = np.array([square_to(b, row) - square_to(a, row) for row in both])
    inside = W[np.ix_(both, both)]
    density = norm.pdf(norm.ppf(inside[:25].sum() / inside.sum())) / along.std()
    expected = (inside * np.abs(along - along[:, None])).sum() / 2 * density
    test = LeakTest(rows, graph, np.arange(80))
    found = test(a, b, np.array([X[a].mean(axis=0), X[b].mean(axis=0)]))
    assert found.value == pytest.approx(W[np.ix_(a, b)].sum() / expected)


def test_sums_between_groups_against_a_product():
    random = np.random.default_rng(0)
    weights, labels = (
        random.random((40, 40)) * (random.random((40, 40)) < 0.1),
        random.choice([0, 1, 3, 7], 40),
    )
    members = np.eye(8)[labels]
    found = between_groups(csr_array(weights), labels)
    np.testing.assert_allclose(found.toarray(), members.T @ weights @ members)
