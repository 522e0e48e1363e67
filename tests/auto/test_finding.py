import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    load_wine,
    make_circles,
    make_moons,
    make_s_curve,
)
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import mergetree as mt
from mergetree.methods.clustering import partition_in
from mergetree.neighbours.graph import neighbour_graph
from mergetree.neighbours.prepare import Search, prepare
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
    spots = 0
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(3000, 50))
        X[:300] = X[:300:30].repeat(30, axis=0) + 0.3 * X[300:600]
        X[300:600] = np.random.default_rng(seed + 1).normal(size=(300, 50))
        labels = mt.find_clusters(X).labels
        assert (labels[300:] == -1).mean() > 0.8
        spots += len(set(labels[:300:30]) - {-1})
    assert spots >= 54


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
    labels = mt.find_clusters(X, metric=metric, adapt=False).labels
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


def test_no_level_has_an_empty_cluster():
    """Small samples in many clusters bring it about. The kernels of the evidence would crash."""
    for seed in range(150):
        X = np.random.default_rng(seed).normal(size=40)
        for level in partition_in(mt.find_clusters(X, 8 + seed % 5, n_jobs=1)).selection.levels:
            assert set(level.judged) == set(range(len(level.splits) + 1))


@pytest.mark.parametrize("d", [2, 10])
def test_the_evidence_tells_clusters_from_slices(d):
    X = blobs([200, 150, 100], d, 7)[0]
    found = mt.find_clusters(X).evidence
    assert all(each.significant and each.nearest != k for k, each in enumerate(found))
    singles = (blobs([200], d, seed=seed)[0] for seed in range(20))
    assert sum(mt.find_clusters(cloud, 2).evidence[0].significant for cloud in singles) <= 1


@given(clouds(rows=(2, 40)))
def test_the_graph_equals_its_definition(X):
    with Pool(1) as pool:
        space = make_space(X, "euclidean", None, pool)
        rows = prepare(space, Search(pool))[0]
    D, counts = oracles.distances(rows.space.rows), rows.counts.astype(int)
    k = min(15, max(math.isqrt(counts.sum()), 4))
    expected = np.zeros_like(D)
    for row, last in enumerate(rows.near.of(np.arange(len(D)))[1][:, -1]):
        others = np.delete(np.arange(len(D)), row)
        ranked = np.sort(D[row, others].repeat(counts[others]))
        weights = np.arange(1, len(ranked) + 1) ** -0.5 * (np.arange(len(ranked)) < k)
        for other in others[D[row, others] * (1 + 1e-6) < (last if len(D) > 19 else np.inf)]:
            is_tied = np.isclose(ranked, D[row, other], rtol=1e-6, atol=0)
            expected[row, other] = counts[row] * counts[other] * weights[is_tied].mean()
    most = counts * k * (np.arange(1, k + 1) ** -0.5).sum()
    expected /= np.maximum(expected.sum(axis=0) / most, 1) ** 2
    assert neighbour_graph(rows, Pool(1)).toarray() == pytest.approx(expected + expected.T)


def test_the_bundled_labelled_data_keep_their_scores(penguins):
    """These sets helped to fit the judge, so the floors guard against faults and prove no more."""
    floors = {load_iris: 0.55, load_wine: 0.85, load_breast_cancer: 0.7, load_digits: 0.72}
    for load, floor in floors.items():
        X, classes = load(return_X_y=True)
        scale = None if load is load_digits else "zscore"
        runs = (mt.find_clusters(X, scale=scale, random_state=seed).labels for seed in range(3))
        assert np.mean([adjusted_rand_score(classes, run) for run in runs]) > floor, load.__name__
    intents = pd.read_csv(penguins.with_name("banking_messages.csv")).category
    found = mt.find_clusters(np.load(penguins.with_name("banking_embeddings.npy")), metric="cosine")
    assert adjusted_rand_score(intents, found.labels) > 0.4


def test_columns_of_noise_do_not_hide_the_cultivars():
    X, classes = scaled_wine()
    noisy = [np.hstack([X, np.random.default_rng(k).normal(size=(178, 13))]) for k in range(4)]
    adapted, as_given = (
        np.mean([adjusted_rand_score(classes, mt.find_clusters(Z, adapt=a).labels) for Z in noisy])
        for a in (True, False)
    )
    assert adapted > max(0.8, as_given)
    assert (
        mt.find_clusters(noisy[0]).span.length == mt.spanning_tree(noisy[0], min_samples=4).length
    )


@pytest.mark.parametrize(("count", "size", "d"), [(100, 6, 10), (3000, 6, 10), (3000, 8, 2)])
def test_small_far_groups_are_clusters_however_many(count, size, d):
    random = np.random.default_rng(0)
    X = (1000 * count ** (1 / d) * random.random((count, d))).repeat(size, axis=0)
    assert 0.9 < mt.find_clusters(X + random.normal(size=X.shape)).n_clusters / count <= 1


def test_a_small_group_is_found_among_more_rows_than_are_judged():
    X, classes = blobs([60_000, 40_000, 10], apart=14)
    found = mt.find_clusters(X)
    assert len(partition_in(found).selection.proposals.sample.drawn) < 20_000
    assert adjusted_rand_score(classes, found.labels) == 1


def test_independent_ratings_are_one_cluster():
    samples = [np.random.default_rng(seed).integers(1, 6, (2000, 8)) for seed in range(5)]
    assert [mt.find_clusters(X).n_clusters for X in samples] == [1] * 5


def test_a_neighbour_graph_alone_shows_the_digits():
    X, classes = load_digits(return_X_y=True)
    graph = kneighbors_graph(X, 15, mode="distance")
    labels = mt.find_clusters(graph.maximum(graph.T), metric="precomputed").labels
    assert adjusted_rand_score(classes, labels) > 0.65


def test_rows_that_a_graph_cuts_off_are_noise():
    graph = kneighbors_graph(blobs([50, 40], apart=30)[0], 6, mode="distance")
    graph = sparse.block_diag([graph.maximum(graph.T), np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])])
    graph.eliminate_zeros()
    found = mt.find_clusters(graph, metric="precomputed")
    assert found.labels.tolist() == [0] * 50 + [1] * 40 + [-1] * 3
    assert [each.probability for each in found.evidence] == [1, 1]


def test_weights_make_groups_of_an_even_grid_of_rows():
    X = np.random.default_rng(0).uniform(-4, 10, (4000, 2)) * [1, 0.5]
    weights = sum(np.exp(-((X - centre) ** 2).sum(axis=1) / 2) for centre in ([0, 1], [7, 1]))
    assert mt.find_clusters(X).n_clusters == 1
    labels = mt.find_clusters(X, sample_weight=weights).labels
    assert adjusted_rand_score(X[:, 0] > 3.5, labels) > 0.8
    table = {"x": X[:, 0], "y": X[:, 1], "w": weights}
    assert (mt.analyze(table, weights="w", scale="none").labels == labels).all()


@pytest.mark.parametrize("d", [2, 10])
def test_uneven_weights_make_no_clusters(d):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(1000, d)), 1000 * random.lognormal(0, 0.7, 1000)
    assert mt.find_clusters(X, sample_weight=weights).n_clusters == 1


def test_an_absurd_value_does_not_hide_the_groups():
    X, classes = blobs([100, 100], 6)
    X[0, 0] = 1e30
    assert adjusted_rand_score(classes[1:], mt.find_clusters(X).labels[1:]) == 1


def test_the_probability_grows_with_the_distance_and_the_verdict_says_it():
    near, far = (mt.find_clusters(blobs([150, 150], apart=k)[0], 2).evidence[0] for k in (1.5, 9))
    assert near.probability < 0.5 < 0.95 < far.probability
    assert (near.significant, far.significant, far.kind) == (False, True, "gap")
    result = mt.analyze(blobs([150, 150], apart=4)[0], clusters=2, resamples=0)
    assert f"chance of {result.clustering.evidence[0].probability:.0%}" in result.verdict.replace(
        "over ", ""
    )
