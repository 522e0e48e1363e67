import numpy as np
import pytest

import mergetree as mt


def test_two_groups_are_clustered_in_any_row_order():
    X = np.random.default_rng(0).normal(size=(2000, 2)) + np.tile([[0, 0], [8, 0]], (1000, 1))
    found = mt.tendency(X)
    assert (found.clustered, found.p_uniform, found.p_gaussian) == (True, 0.01, 0.01)
    assert "on a sample of 600 rows" in found.summary()
    assert mt.tendency(X[::-1]).gap == found.gap


@pytest.mark.parametrize(("d", "digits"), [(2, 9), (1, 0), (2, 0)])
def test_one_cloud_is_not_clustered_even_if_rounded(d, digits):
    samples = np.random.default_rng(0).normal(0, 3, (25, 100, d)).round(digits)
    assert sum(mt.tendency(X, n_references=19).clustered for X in samples) <= 2


def test_short_edges_show_unevenness_and_not_clusters():
    found = mt.tendency(np.random.default_rng(0).lognormal(size=(200, 2)))
    assert (found.uniform.p_length, found.clustered) == (0.01, False)
    assert found.uniform.index > 0.2


@pytest.mark.parametrize(
    ("X", "metric"),
    [(np.arange(45.0), "precomputed"), ([1, 2], "euclidean"), ([3] * 20, "euclidean")],
)
def test_what_cannot_be_tested_says_so(X, metric):
    found = mt.tendency(X, metric=metric)
    assert found.clustered is None
    assert "not tested" in found.summary()


@pytest.mark.parametrize("d", [2, 3, 10])
def test_a_curve_is_not_clustered(d):
    random, flagged = np.random.default_rng(0), 0
    for angles in random.uniform(0, np.pi, (20, 100)):
        X = random.normal(0, 0.03, (100, d))
        X[:, :2] += np.column_stack([np.cos(angles), np.sin(angles)])
        flagged += mt.tendency(X, n_references=19).clustered
    assert flagged <= 2
