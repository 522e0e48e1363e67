from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles
from tests.strategies import clouds, generators

INF = np.inf
heights = st.integers(0, 9).map(float)
dots = st.tuples(heights | st.just(-INF), heights | st.sampled_from([INF, -INF]))
diagrams = st.lists(st.tuples(heights, heights) | dots, max_size=3)


def cost(p, q):
    if p is None or q is None:
        birth, death = q or p or (0, 0)
        return 0 if birth == death else abs(death - birth) / 2
    return max(0 if x == y else abs(x - y) for x, y in zip(p, q, strict=True))


def brute_force(a, b):
    left, right = a + [None] * len(b), b + [None] * len(a)
    return min(max(map(cost, left, order), default=0) for order in set(permutations(right)))


def checked_value(a, b):
    """Every dot appears once, at its true cost, and the witness is the dearest."""
    a, b = ([*map(tuple, np.asarray(diagram).tolist())] for diagram in (a, b))
    matching = mt.bottleneck_matching(a, b)
    for column, diagram in zip(matching.pairs.T, (a, b), strict=True):
        assert sorted(column[column >= 0]) == list(range(len(diagram)))
    a, b = [*a, None], [*b, None]
    assert matching.costs.tolist() == [cost(a[i], b[j]) for i, j in matching.pairs]
    i, j = matching.pair or (-1, -1)
    assert matching.value == cost(a[i], b[j]) == max(matching.costs, default=0)
    return matching.value


@pytest.mark.parametrize(
    ("a", "b", "value"),
    [
        ([(0, 10), (0, 1)], [(0, 7)], 3),
        ([(0, 10)], [(0, 3)], 5),
        ([(1, 4), (2, INF)], [(3, INF)], 1.5),
        ([(0, INF)], [], INF),
        ([], [], 0),
        ([(35, 43), (5, 54), (21, 66)], [(36, 78), (40, 82), (40, 91), (15, 71)], 25),
        ([(9, INF), (1, INF), (0, 3)], [(2, INF), (0, 4), (5.5, INF)], 3.5),
        ([], [(7.5, 8), (3, 3), (6, 6.25)], 0.25),
        ([(2, 9)] * 3, [(2, 9)] * 2, 3.5),
    ],
)
def test_worked_values(a, b, value):
    assert checked_value(a, b) == checked_value(b, a) == value


@settings(max_examples=300)
@given(diagrams, diagrams)
def test_equals_brute_force(a, b):
    assert checked_value(a, b) == brute_force(a, b)


@given(st.lists(heights, max_size=3), st.lists(heights, max_size=3))
def test_equal_births_equal_brute_force(ours, theirs):
    a, b = ([(2, 2 + life) for life in lives] for lives in (ours, theirs))
    assert checked_value(a, b) == brute_force(a, b)


@settings(max_examples=30)
@given(clouds(rows=(100, 300)), generators, st.sampled_from([1e-9, 0.003, 0.05, 1]), st.booleans())
def test_equals_hera(X, random, jitter, is_persistence):
    hera = pytest.importorskip("gudhi.hera")
    trees = mt.cluster_tree(X), mt.cluster_tree(X + jitter * random.normal(size=X.shape))
    a, b = (tree.persistence() if is_persistence else tree.mergegram() for tree in trees)
    assert checked_value(a, b) == pytest.approx(hera.bottleneck_distance(a, b, delta=0), abs=1e-15)


def test_a_shift_that_moves_every_dot_of_a_long_chain():
    a = np.column_stack([np.arange(3000.0), np.arange(3000.0) + 10**4])
    assert checked_value(a, np.random.default_rng(0).permutation(a) + 7) == 7


def test_mergegrams_are_stronger_than_persistence_and_stable():
    def distance(a, b, diagram, *units):
        return mt.bottleneck(*(diagram(mt.cluster_tree(cloud), *units) for cloud in (a, b)))

    pair = [0, 4, 6, 9, 10], [0, 1, 3, 7, 10]
    assert distance(*pair, mt.ClusterTree.persistence) == 0
    assert distance(*pair, mt.ClusterTree.mergegram) == 0.5
    assert distance(*pair, mt.ClusterTree.mergegram, "distance") == 1
    assert distance([0, 1, 2], [0, 1, 2.5], mt.ClusterTree.mergegram) == 0.25
    assert distance([0, 10], [-1, 11], mt.ClusterTree.mergegram) == 1


@given(clouds(rows=(1, 30), columns=(2, 2)), generators)
def test_the_distance_is_at_most_hausdorffs(A, random):
    B = A[random.integers(len(A), size=40)] + random.uniform(-0.2, 0.2, (40, 2))
    across = oracles.distances(np.vstack([A, B]))[: len(A), len(A) :]
    hausdorff = max(across.min(axis=0).max(), across.min(axis=1).max())
    value = mt.bottleneck(mt.cluster_tree(A).mergegram(), mt.cluster_tree(B).mergegram())
    assert value <= hausdorff + 1e-12


def test_gudhis_diagram_is_ours():
    X = np.random.default_rng(0).normal(size=(30, 2))
    simplices = pytest.importorskip("gudhi").SimplexTree.create_from_array(oracles.distances(X))
    simplices.compute_persistence()
    theirs = simplices.persistence_intervals_in_dimension(0)
    assert mt.bottleneck(theirs, mt.cluster_tree(X).persistence("distance")) == 0


def test_bad_diagrams():
    tree = mt.cluster_tree([0, 1])
    with pytest.raises(mt.InputError, match="different units"):
        mt.bottleneck(tree.mergegram(), tree.mergegram("distance"))
    with pytest.raises(mt.InputError, match="NaN in row 1"):
        mt.bottleneck([(0, 1), (0, np.nan)], [])
    with pytest.raises(mt.InputError, match="shape"):
        mt.bottleneck([(0, 1, 2)], [])
