from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

import mergetree as mt
from mergetree.hierarchy.agglomeration import reciprocal, tile_search

METHODS = [
    ("ward", "euclidean"),
    ("average", "cosine"),
    ("average", "correlation"),
    ("average", "manhattan"),
    ("complete", "euclidean"),
]


def heights(X, method="ward", metric="euclidean", **options):
    return mt.cluster_tree(X, metric, linkage=method, **options).to_linkage()[:, 2]


def scipy_heights(X, method="ward", metric="euclidean"):
    return linkage(X, method, metric.replace("manhattan", "cityblock"))[:, 2]


@pytest.fixture(params=["kd", "tiles", "blocks", "chain"])
def route(request, monkeypatch):
    """Send even a few rows by each way."""
    if request.param != "chain":
        monkeypatch.setattr(reciprocal, "_FEW", 17)
        monkeypatch.setattr(reciprocal, "_SLOW_ROUND", 1)
    if request.param in ("tiles", "blocks"):
        monkeypatch.setattr(reciprocal, "paying_kd_tree", lambda *_: None)
    if request.param == "blocks":
        monkeypatch.setattr(tile_search, "_PAIRS_FOR_BLOCKS", 0)
        monkeypatch.setattr(tile_search, "_HELD", 16)
        monkeypatch.setattr("mergetree.spanning.tiles.blocks.block_size", lambda _: 8)


def cost(X, a, b, method, metric):
    """The definition."""
    if method == "ward":
        gap = np.linalg.norm(X[a].mean(axis=0) - X[b].mean(axis=0))
        return gap * np.sqrt(2 * len(a) * len(b) / (len(a) + len(b)))
    distances = cdist(X[a], X[b], metric.replace("manhattan", "cityblock"))
    return distances.mean() if method == "average" else distances.max()


@pytest.mark.parametrize(("method", "metric"), METHODS)
@pytest.mark.parametrize("columns", [3, 20])
def test_heights_are_scipys(route, method, metric, columns):
    random = np.random.default_rng(columns)
    centres = 6 * random.normal(size=(8, columns))
    X = centres[random.integers(8, size=400)] + random.standard_t(3, (400, columns))
    expected = scipy_heights(X, method, metric)
    np.testing.assert_allclose(heights(X, method, metric), expected, 1e-10, 1e-14)


@given(st.integers(0, 10**6), st.integers(20, 60), st.integers(2, 4), st.sampled_from(METHODS[:2]))
def test_among_ties_and_copies_no_pair_is_left_below_a_cut(route, seed, n, columns, way):
    """Whichever way ties fall, clusters that stand side by side cost at least the next height."""
    method, metric = way
    X = np.random.default_rng(seed).integers(1, 6, (n, columns)) * 1.0
    tree = mt.cluster_tree(X, metric, linkage=method)
    levels = np.unique(tree.nodes.birth)
    for level, following in list(pairwise(levels))[::4]:
        labels = tree.cut(level)
        groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        least = min(cost(X, a, b, method, metric) for a, b in combinations(groups, 2))
        assert least == pytest.approx(following, abs=1e-9)


@pytest.mark.parametrize(("method", "metric"), METHODS)
def test_ties_fall_alike_for_any_order_and_threads(route, method, metric):
    random = np.random.default_rng(0)
    X = random.integers(9, size=(1500 if method == "ward" else 300, 4)) + np.array([0, 0, 0, 10])
    order = random.permutation(len(X))
    first = mt.cluster_tree(X, metric, n_jobs=1, linkage=method)
    second = mt.cluster_tree(X[order], metric, n_jobs=3, linkage=method).renumbered(order)
    assert np.array_equal(first.nodes.parent, second.nodes.parent)
    assert np.array_equal(first.nodes.birth, second.nodes.birth)


@pytest.mark.parametrize(("method", "metric"), METHODS)
def test_a_weight_counts_as_copies(route, method, metric):
    random = np.random.default_rng(1)
    X, weights = random.normal(size=(150, 5)), random.integers(1, 30, 150)
    expected = scipy_heights(X.repeat(weights, axis=0), method, metric)[-149:]
    np.testing.assert_allclose(heights(X, method, metric, sample_weight=weights), expected, 1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e9,
        lambda X: X * 1e-3 + np.where(np.arange(len(X)) % 2, 1e6, -1e6)[:, None],
        lambda X: X * 1e140,
        lambda X: X * 1e-120,
        lambda X: X * [1e6, 1, 1e-6],
        lambda X: X[:, :1],
    ],
)
def test_awkward_scales_keep_their_digits(route, change):
    X = change(np.random.default_rng(2).normal(size=(200, 3)))
    np.testing.assert_allclose(heights(X), scipy_heights(X), 1e-11)


def test_given_distances_give_the_same_ward():
    X = np.random.default_rng(3).normal(size=(300, 4))
    np.testing.assert_allclose(heights(pdist(X), metric="precomputed"), heights(X), 1e-12)


@pytest.mark.parametrize(
    ("X", "method", "metric"),
    [
        (np.arange(8000.0)[:, None] ** 2, "ward", "euclidean"),
        (np.diag(1.01 ** np.arange(1100))[:, :1100], "ward", "euclidean"),
        (np.column_stack([np.eye(1100), np.linspace(1, 9, 1100)]), "average", "cosine"),
    ],
)
def test_inputs_that_merge_one_pair_a_round_take_few_rounds(monkeypatch, X, method, metric):
    monkeypatch.setattr(reciprocal, "_FEW", 50)
    rounds, used_up = [], reciprocal._used_up
    monkeypatch.setattr(reciprocal, "_used_up", lambda *given: rounds.append(1) or used_up(*given))
    np.testing.assert_allclose(heights(X, method, metric), scipy_heights(X, method, metric), 1e-9)
    assert len(rounds) < 20


def test_only_memory_limits_the_rows(monkeypatch):
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    monkeypatch.setattr("mergetree.runtime.memory._free_bytes", lambda: 10**8)
    assert mt.cluster_tree(X, linkage="ward").n_points == len(X)
    with pytest.raises(mt.InputError, match=r"complete on 30,000 rows needs about 3\.6 GB"):
        mt.cluster_tree(X, linkage="complete")


def test_the_command_line_takes_weights(cli, write):
    table = write("x,n\n0,1\n1,3\n10,2\n")
    facts = cli.json("tree", table, "--method", "ward", "--weights", "n")
    assert facts["tree_length"] == pytest.approx(scipy_heights(np.c_[[0, 1, 1, 1, 10, 10]]).sum())
