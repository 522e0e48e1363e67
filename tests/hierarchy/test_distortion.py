import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles
from tests.strategies import generators, matrices, with_min_samples


@given(
    st.integers(1, 15).flatmap(lambda n: st.tuples(*[with_min_samples(matrices((n, n)), 3)] * 2))
)
def test_equals_the_largest_difference_of_all_pairs(cases):
    a, b = (mt.cluster_tree(D, "precomputed", min_samples) for D, min_samples in cases)
    ours, theirs = oracles.all_merge_heights(a), oracles.all_merge_heights(b)
    differs = ours != theirs
    moved = np.abs(np.where(differs, ours, 0) - np.where(differs, theirs, 0))
    value, pair = mt.merge_distortion(a, b)
    assert value == moved.max() == moved[pair]
    assert mt.bottleneck(a.mergegram("distance"), b.mergegram("distance")) <= value


@given(with_min_samples(matrices(), 3), generators)
def test_renumbering_equals_shuffling_the_rows(case, random):
    D, min_samples = case
    order = random.permutation(len(D))
    shuffled = mt.cluster_tree(D[order][:, order], "precomputed", min_samples)
    tree = mt.cluster_tree(D, "precomputed", min_samples)
    assert mt.merge_distortion(tree, shuffled.renumbered(order)).value == 0


def test_it_needs_the_same_points():
    with pytest.raises(mt.InputError, match="same points"):
        mt.merge_distortion(mt.cluster_tree([0, 1]), mt.cluster_tree([0, 1, 2]))
