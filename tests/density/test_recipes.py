import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles
from tests.strategies import generators


def test_the_rate_at_a_million_points():
    bound = mt.rate_bound(10**6, 2, 2, 0.5, 1.5, gap=0.1)
    assert (round(bound.error, 4), bound.n_needed) == (0.048, 875698)
    nearby = [
        mt.rate_bound(10**6, 2, 2, 0.5, 1.5, bandwidth=f * bound.best_bandwidth)
        for f in (0.99, 1.01)
    ]
    assert bound.best_error < min(other.error for other in nearby) < bound.error


def test_no_sample_is_enough_where_the_bias_fills_the_gap():
    assert mt.rate_bound(100, 1, bandwidth=0.5, gap=0.5).n_needed is None
    with pytest.raises(mt.InputError, match="beta"):
        mt.rate_bound(100, 1, beta=0)


def test_worked_potentials():
    found = mt.potential_clusters([0, 1, 2, 10, 11, 12], 1)
    assert found.potentials == pytest.approx([1.741866, 2.213061, 1.741866] * 2, abs=1e-6)


@given(generators, st.sampled_from([0.01, 0.1, 0.5]), st.integers(1, 3))
def test_potential_clusters_equal_the_definition(random, h, columns):
    X = random.normal(size=(300, columns))[random.integers(300, size=330)]
    found, D = mt.potential_clusters(X, h), oracles.distances(X)
    np.testing.assert_allclose(found.potentials, np.exp(-(D**2) / (2 * h * h)).sum(axis=1))
    rank = np.lexsort([*X.T[::-1], -found.potentials]).argsort()
    upward = np.where((rank < rank[:, None]) & (3 * h >= D), D, np.inf)
    is_centre = np.isinf(upward).all(axis=1)
    assert sorted(found.centres) == np.flatnonzero(is_centre).tolist()
    assert (found.labels == found.labels[upward.argmin(axis=1)])[~is_centre].all()
    assert found.labels[found.centres].tolist() == list(range(is_centre.sum()))


def test_long_integers_keep_their_differences():
    assert mt.potential_clusters(np.array([0, 1, 2, 10, 11, 12]) + 2**62, 1).centres.tolist() == [
        1,
        4,
    ]
    times = np.random.default_rng(0).normal([0, 80], 10, (200, 2)).astype(int).ravel() + 2**62
    assert mt.density_tree(times).n_significant == 2
