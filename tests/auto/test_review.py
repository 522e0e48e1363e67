"""The review's parts, each against a slow and obvious oracle."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import norm

from mergetree.auto.borders import Discriminant, _settled
from mergetree.auto.hierarchy import hierarchy_of, nested_hierarchy
from mergetree.auto.population import _standing_for
from mergetree.auto.totals import groups_and_borders
from mergetree.auto.valleys import line_between
from mergetree.runtime.threads import Pool
from tests.auto.test_judge import p_same_between_rows, proposals_for, random_hierarchy
from tests.strategies import generators


def line_of(small, large):
    rows = np.split(np.arange(len(small) + len(large)), [len(small)])
    return line_between(np.vstack([small, large]), *rows, (1.0, 1.0))


def surety(valley):
    return (valley.peak - valley.floor) / np.sqrt(valley.peak_variance + valley.floor_variance + 1)


@pytest.mark.parametrize("d", [1, 60])
def test_a_cut_through_one_cloud_shows_a_valley_no_oftener_than_a_test_may(d):
    random, found = np.random.default_rng(0), []
    for _ in range(300):
        X = random.uniform(size=(400, d))
        found.append(surety(line_of(X[X[:, 0] < 0.5], X[X[:, 0] >= 0.5]).wide))
    assert np.mean(np.array(found) > 2) <= 0.04


def test_the_counts_are_those_that_two_normal_clouds_have_in_the_windows():
    random, n = np.random.default_rng(0), 100_000
    small, large = random.normal(size=(2, n, 3)) + np.array([[[0, 0, 0]], [[4, 0, 0]]])
    line = line_of(small, large)
    assert (line.offset, line.deviation) == pytest.approx((4, 1), rel=0.02)
    for valley, reach in [(line.wide, 0.6), (line.narrow, 0.2)]:
        floor, peak = (
            np.diff(norm.cdf(np.add.outer([at, at - 4], [-reach, reach]))).sum() for at in (2, 0)
        )
        assert (valley.floor, valley.peak) == pytest.approx((n * floor, n * peak), rel=0.15)


def test_sheared_clouds_are_seen_along_fishers_direction():
    X = np.random.default_rng(0).normal(size=(2, 2000, 2)) + np.array([[[0, 0]], [[0, 5]]])
    line = line_of(*(X @ [[10, 0], [9, 1]]))
    assert line.offset / line.deviation == pytest.approx(5, rel=0.1)


@pytest.fixture(scope="module")
def population():
    return proposals_for(np.random.default_rng(0).normal(size=(300, 5))).population


def test_totals_and_borders_against_products(population):
    labels = (population.points[:, :2] > 0) @ [1, 2]
    W, members = csr_array(tuple(population.graph)).toarray(), np.eye(4)[labels]
    links, sparse = (members.T @ each @ members for each in (W, W * population.sparsity))
    groups, borders, _ = groups_and_borders(population, labels, Pool(1))
    for a, group in enumerate(groups):
        own = population.sparsity[labels == a]
        assert group[:5] == pytest.approx(
            (len(own), links[a].sum(), links[a, a], own.sum(), own @ own)
        )
        assert group.ranks.tolist() == np.flatnonzero(labels == a).tolist()
        for b in set(range(4)) - {a}:
            expected = links[a, b] + links[b, a], sparse[a, b] + sparse[b, a]
            assert borders[a].get(b, (0, 0)) == pytest.approx(expected)


def test_a_row_on_a_border_goes_where_votes_and_likelihood_together_put_it(population):
    labels = (population.points[:, :2] > 0) @ [1, 2]
    votes = csr_array(tuple(population.graph)) @ np.eye(4)[labels]
    fit = Discriminant(population.adapted, labels, Pool(1))
    with np.errstate(divide="ignore"):
        scores = np.log(votes) + population.adapted @ fit.slopes.T + fit.offsets
    assert _settled(population, labels, Pool(1)).tolist() == scores.argmax(axis=1).tolist()


@given(generators)
def test_a_row_takes_a_draw_that_the_fewest_links_lead_to(random):
    points, neighbours = random.random((40, 2)), random.integers(40, size=(40, 2), dtype=np.int32)
    expected = dict(zip(drawn := random.permutation(40)[:5], range(5), strict=True))
    for _ in range(40):
        known = [[expected[k] for k in row if k in expected] for row in neighbours]
        expected = {row: each[0] for row, each in enumerate(known) if each} | expected
    nearest = np.linalg.norm(points[:, None] - points[drawn], axis=2).argmin(axis=1)
    found = _standing_for(points, neighbours, drawn, Pool(1))
    assert found.tolist() == [expected.get(row, nearest[row]) for row in range(40)]


@settings(max_examples=20)
@given(generators, st.integers(1, 6), st.integers(1, 9))
def test_the_review_decides_between_parts_and_the_first_look_orders_inside(random, count, finer):
    parts, merges = random_hierarchy(random, 30, count)
    merges = merges._replace(p_same=merges.p_same / 2)
    first = hierarchy_of(*random_hierarchy(random, 30, finer))
    found = p_same_between_rows(nested_hierarchy(parts, merges, first.pieces, first.p_same))
    inside = p_same_between_rows(first)
    expected = np.where(
        parts[:, None] == parts,
        np.maximum(inside, 0.55 + inside / 4),
        p_same_between_rows(hierarchy_of(parts, merges)),
    )
    assert found == pytest.approx(expected)
