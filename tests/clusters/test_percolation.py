from itertools import product

import numpy as np
import pytest
from hypothesis import given

import mergetree as mt
from mergetree.percolation.clouds import spanning_height
from tests import oracles
from tests.strategies import clouds, with_min_samples


@given(with_min_samples(clouds(rows=(1, 25)), most=3))
def test_the_sweep_equals_a_cut_at_each_height(proposals):
    X, min_samples = proposals
    found = mt.percolation(X, min_samples=min_samples)
    U = oracles.merge_heights(oracles.reachability(oracles.distances(X), min_samples))
    assert found.heights.tolist() == np.unique(U).tolist()
    for height, largest, chi in zip(
        found.heights, found.largest, found.susceptibility, strict=True
    ):
        *others, top = sorted(map(len, oracles.cut(U, height)))
        assert (largest, chi) == (top, sum(size**2 for size in others) / len(X))
    left, right = 2 * (X[:, 0] - X[:, 0].min()), 2 * (X[:, 0].max() - X[:, 0])
    assert found.threshold == np.maximum(U, np.maximum.outer(left, right)).min()


def test_half_of_all_bond_states_span_two_rows_by_three_columns():
    bonds, spanning = ([0, 1, 3, 4, 0, 1, 2], [1, 2, 4, 5, 3, 4, 5]), 0
    left, right = (np.where(np.arange(6) % 3 == column, 0, np.inf) for column in (0, 2))
    for state in product([0, 1], repeat=7):
        D = np.where(np.eye(6), 0, np.inf)
        D[bonds] = D[bonds[::-1]] = state
        spanning += spanning_height(mt.cluster_tree(D, "precomputed").nodes, left, right) == 0
    assert spanning == 64


@pytest.mark.parametrize(
    ("shape", "kind", "known"),
    [((64, 64), "bond", 0.5), ((64, 64), "site", 0.592746), ((16, 16, 16), "bond", 0.2488)],
)
def test_known_lattice_thresholds(shape, kind, known):
    found = mt.lattice_percolation(shape, kind, runs=60)
    assert abs(found.threshold - known) < found.spread / 2 < 0.02
    assert found.example.largest[-1] == np.prod(shape)


@pytest.mark.parametrize("kind", ["bond", "site"])
@pytest.mark.parametrize("z", [3, 6])
def test_the_bethe_threshold(z, kind):
    found = mt.bethe_percolation(z, kind, runs=20)
    assert abs(found.threshold - 1 / (z - 1)) < 4 * found.standard_error < 0.015


def test_the_threshold_of_discs():
    samples = np.random.default_rng(0).random((30, 5000, 2))
    assert np.mean([mt.percolation(X).filling for X in samples]) == pytest.approx(1.128, abs=0.03)
