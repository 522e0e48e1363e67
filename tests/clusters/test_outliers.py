import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import mergetree as mt
from mergetree.methods.clustering import partition_in
from tests import oracles
from tests.strategies import clouds, matrices, with_min_samples


@given(with_min_samples(matrices(rows=(1, 20)), most=3))
def test_a_score_is_the_height_at_which_a_row_has_company(proposals):
    D, min_samples = proposals
    U, size = oracles.merge_heights(oracles.reachability(D, min_samples)), min(3, len(D))
    scores = mt.outlier_scores(mt.cluster_tree(D, "precomputed", min_samples), size)
    assert scores.tolist() == np.sort(U, axis=1)[:, size - 1].tolist()


@pytest.mark.parametrize("d", [1, 2, 10, 100])
def test_the_flag_is_quiet_on_clean_data(d):
    random = np.random.default_rng(d)
    samples = [
        draw(size=(n, d)) for draw in (random.normal, random.uniform) for n in (50, 300, 2000)
    ]
    assert not any(mt.find_clusters(X).outliers for X in samples)


def test_a_flagged_row_has_its_distance_and_its_columns():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
    table.loc[7, "c"] = -15
    (outlier,) = mt.find_clusters(table).outliers
    assert (outlier.row, [trait.column for trait in outlier.columns]) == (7, ["c"])
    assert outlier.distance == pytest.approx(13, abs=1)
    assert outlier.columns[0].deviations == pytest.approx(-15, abs=2)


@given(clouds(rows=(1, 30)))
def test_zahns_cut_equals_the_definition(X):
    span = mt.spanning_tree(X)
    vertex = np.unique(X, axis=0, return_inverse=True)[1]
    edges = {k: set(vertex[ends]) for k, ends in enumerate(span.edges) if span.weights[k]}

    def side(edge, end):
        near = {end}.union(*(ends for k, ends in edges.items() if k != edge and end in ends))
        return span.weights[[k for k, ends in edges.items() if k != edge and ends & near]]

    def is_inconsistent(edge):
        sides = [w for end in edges[edge] if len(w := side(edge, end))]
        bars = [max(2 * w.mean(), w.mean() + 2 * w.std()) for w in sides]
        return bool(bars) and span.weights[edge] > max(bars) * (1 + 1e-9)

    cut = mt.zahn_cut(span)
    assert np.flatnonzero(cut.is_cut).tolist() == list(filter(is_inconsistent, edges))
    assert cut.labels.max() == cut.is_cut.sum()


@pytest.mark.parametrize(("n", "far"), [(7, 1), (11, 1), (30, 3)])
def test_gross_outliers_do_not_hide_among_few_rows(n, far):
    X = np.vstack(
        [np.random.default_rng(0).normal(size=(n, 2)), [[1e3, 1e3], [-1e3, 0], [0, 2e3]][:far]]
    )
    assert sorted(outlier.row for outlier in mt.find_clusters(X).outliers) == list(
        range(n, n + far)
    )


@pytest.mark.parametrize("d", [2, 10])
@pytest.mark.parametrize("size", [3, 5, 12])
def test_a_small_far_group_does_not_hide_itself(d, size):
    X = np.random.default_rng(0).normal(size=(600, d))
    X[:size] = 0.1 * X[:size] + 12 * np.eye(d)[0]
    found = mt.find_clusters(X)
    assert found.outlier_scores[:size].min() > found.outlier_scores[size:].max()
    assert sorted(outlier.row for outlier in found.outliers) == list(range(size))


def test_the_furthest_rows_are_listed_even_if_none_is_flagged():
    found = mt.find_clusters(np.random.default_rng(0).normal(size=(300, 5)))
    furthest = partition_in(found).remoteness.furthest(3)
    assert not found.outliers
    assert len(furthest) == 3
    assert all(row.columns for row in furthest)


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_a_heap_of_copies_makes_no_outliers_of_the_rest(noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 20))
    X = np.vstack([X, X[0] + random.normal(0, noise, (700, 20)), np.full((1, 20), 9)])
    assert [outlier.row for outlier in mt.find_clusters(X).outliers] == [1000]
    scores = mt.HDBSCAN(20).fit(X).outlier_scores_
    assert scores[-1] > scores[:-1].max() + 0.2
