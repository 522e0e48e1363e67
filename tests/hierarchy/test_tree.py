import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles
from tests.oracles import as_multiset
from tests.strategies import matrices, with_min_samples

INF = np.inf


@st.composite
def trees(draw):
    D, min_samples = draw(with_min_samples(matrices(rows=(1, 20)), most=3))
    heights = oracles.merge_heights(oracles.reachability(D, min_samples))
    return mt.cluster_tree(D, "precomputed", min_samples), heights


@given(trees())
def test_merge_heights(case):
    tree, U = case
    assert np.array_equal(oracles.all_merge_heights(tree), U)


@given(trees())
def test_cuts_are_inclusive_and_numbered_by_size(case):
    tree, U = case
    for height in np.unique(U[U < INF]):
        labels = tree.cut(height)
        expected = sorted(oracles.cut(U, height), key=lambda group: (-len(group), min(group)))
        assert [set(np.flatnonzero(labels == k)) for k in range(labels.max() + 1)] == expected


@given(trees())
def test_the_mergegram_has_a_dot_for_each_cluster(case):
    tree, U = case
    assert as_multiset(tree.mergegram("distance")) == sorted(oracles.clusters(U).values())


@given(trees())
def test_persistence_follows_the_elder_rule(case):
    tree, U = case
    births = U.diagonal()
    order = np.argsort(births)
    dots = [(births[row], U[row, order[:rank]].min(initial=INF)) for rank, row in enumerate(order)]
    assert as_multiset(tree.persistence("distance")) == sorted(d for d in dots if d[0] < d[1])


@pytest.mark.parametrize(
    ("cloud", "leaves", "merges"),
    [
        ([0, 4, 6, 9, 10], [0.5, 0.5, 1, 1, 2], [(0.5, 1.5), (1, 1.5), (1.5, 2), (2, INF)]),
        ([0, 1, 4, 6, 10], [0.5, 0.5, 1, 1, 2], [(0.5, 1.5), (1, 1.5), (1.5, 2), (2, INF)]),
        ([0, 1, 3, 7, 10], [0.5, 0.5, 1, 1.5, 1.5], [(0.5, 1), (1, 2), (1.5, 2), (2, INF)]),
        ([0, 1, 2], [0.5, 0.5, 0.5], [(0.5, INF)]),
        ([0, 1, 2.5], [0.5, 0.5, 0.75], [(0.5, 0.75), (0.75, INF)]),
        ([0, 0, 0, 4], [2, 2], [(2, INF)]),
        ([5], [INF], []),
    ],
)
def test_worked_mergegrams(cloud, leaves, merges):
    assert as_multiset(mt.cluster_tree(cloud).mergegram()) == [(0, d) for d in leaves] + merges


def test_a_chain_far_deeper_than_the_call_stack():
    n = 50_000
    tree = mt.cluster_tree(np.arange(n).cumsum())
    assert tree.merge_height([0, 0, 1250], [n - 1, 1, 2500]).tolist() == [n - 1, 1, 2500]
    assert (len(tree.mergegram()), len(tree.persistence())) == (2 * n - 1, n)
    assert tree.to_newick().count("(") == len(tree.to_linkage()) == n - 1


def test_ties_that_leave_fewer_clusters_are_reported():
    with pytest.warns(UserWarning, match="leaves 2 clusters, not 3"):
        assert mt.cluster_tree([0, 1, 2, 9]).cut(n_clusters=3).tolist() == [0, 0, 0, 1]


def test_unborn_rows_count_singly():
    assert mt.cluster_tree([0, 1, 5, 20], min_samples=2).cut(n_clusters=3).tolist() == [
        0,
        0,
        -1,
        -1,
    ]


@pytest.mark.parametrize(("shared", "union"), [(7, 10), (8, 10), (9, 10), (1, 3), (55, 100)])
def test_a_pair_exactly_at_the_similarity_is_linked(shared, union):
    tree = mt.cluster_tree([[1] * union, [1] * shared + [0] * (union - shared)], "tanimoto")
    assert tree.cut(similarity=shared / union).tolist() == [0, 0]
    assert tree.cut(similarity=shared / union + 1e-9).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.cut(), "exactly one"),
        (lambda tree: tree.cut(1, n_clusters=2), "exactly one"),
        (lambda tree: tree.cut(np.nan), "height"),
        (lambda tree: tree.cut(n_clusters=1), "2 separate pieces"),
        (lambda tree: tree.cut(n_clusters=4), "n_clusters"),
        (lambda tree: tree.cut(similarity=70), "similarity"),
        (lambda tree: tree.merge_height(0, 3), "no row 3"),
        (lambda tree: tree.merge_height(0, -1), "no row -1"),
        (lambda tree: tree.merge_height(0, 1.0), "integers"),
        (lambda tree: tree.mergegram("metres"), "units"),
        (lambda tree: tree.to_newick(["a"]), "1 names"),
    ],
)
def test_bad_questions(call, message):
    with pytest.raises(mt.InputError, match=message):
        call(mt.cluster_tree([1, INF, INF], "precomputed"))
