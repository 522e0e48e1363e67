import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

import mergetree as mt
from mergetree.methods.auto import Auto
from mergetree.trust.stability import best_matches


def blobs(places, n=60, d=5, seed=0):
    X = np.random.default_rng(seed).normal(size=(n * len(places), d))
    X[:, 0] += np.repeat(places, n)
    return X


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=1, max_size=30))
def test_matches_against_sets(pairs):
    ours, theirs = np.transpose(pairs)
    found, home = best_matches(ours, theirs, 4)
    for label in range(4):
        mine = ours == label
        indices = [
            (mine & (theirs == k)).sum() / ((mine | (theirs == k)).sum() or 1) for k in range(4)
        ]
        np.testing.assert_allclose(found[label], max(indices) if mine.any() else np.nan)
    for k in set(theirs) - {-1}:
        votes = list(ours[theirs == k])
        assert votes.count(home[k]) == max(map(votes.count, votes))
    assert home[-1] == -1


@pytest.mark.parametrize(("count", "bar"), [(3, 0.85), (5, 0.75)])
def test_a_far_group_returns_and_the_slices_of_a_cloud_do_not(count, bar):
    """Splits beyond the evidence ignore a group's width, so some resamples slice the far one."""
    X = np.vstack([blobs([0, 0, 0]), 20 + blobs([0], seed=1) / 5])
    steady = mt.stability(X, n_clusters=count, n_resamples=12)
    far = steady.labels[-1]
    assert steady.clusters[far] > bar > np.delete(steady.clusters, far).max()
    assert steady.counts.tolist() == [count] * 12
    assert steady.rows[-60:].mean() > 0.95 > steady.rows[:-60].mean()
    assert steady.labels.tolist() == mt.find_clusters(X, count).labels.tolist()


def test_rows_on_a_border_are_least_sure():
    X = blobs([0, 5], n=150)
    rows = mt.stability(X, n_resamples=10).rows
    assert np.abs(X[rows.argsort()[:5], 0] - 2.5).max() < 1.2
    assert 0 <= rows.min() < rows.max() <= 1


@pytest.mark.parametrize("form", ["points", "shape", "matrix", "ratings"])
def test_the_order_of_rows_and_the_threads_do_not_matter(form):
    X = blobs([0, 4, 8], n=40, d=2 if form == "shape" else 5)
    X, order = (
        (X / 2).round() if form == "ratings" else X,
        np.random.default_rng(1).permutation(120),
    )
    inputs = [squareform(pdist(x)) if form == "matrix" else x for x in (X, X[order])]
    options = {"metric": "precomputed" if form == "matrix" else "euclidean", "n_resamples": 6}
    first, second = (mt.stability(x, n_jobs=k, **options) for k, x in enumerate(inputs, 1))
    np.testing.assert_allclose(first.rows[order], second.rows)
    np.testing.assert_allclose(first.clusters[first.labels][order], second.clusters[second.labels])
    assert first.counts.tolist() == second.counts.tolist()


def test_copies_add_no_stability():
    X = blobs([0, 3.5])
    once, often = (mt.stability(x, n_resamples=8) for x in (X, X.repeat(5, axis=0)))
    assert once.clusters.min() < 1
    np.testing.assert_allclose(np.sort(once.clusters), np.sort(often.clusters))
    # Segments start from other centres among copies, so they agree only roughly.
    once, often = (mt.stability(x, 4, n_resamples=20) for x in (X[::2], X[::2].repeat(5, axis=0)))
    assert often.clusters.mean() < once.clusters.mean() + 0.1


def test_a_graph_is_resampled():
    D = squareform(pdist(blobs([0, 20], n=30)))
    steady = mt.stability(csr_array(D), metric="precomputed", n_resamples=4)
    assert steady.grades == ["stable"] * 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"detail": 0},
        {"method": "hdbscan", "min_cluster_size": 15},
        {"method": "ward", "clusters": 2},
        {"method": "ward", "height": 50},
        {"method": "average", "clusters": 2},
        {"method": "complete", "height": 12},
    ],
)
def test_the_default_answer_has_it(options):
    result = mt.analyze(blobs([0, 20]), resamples=4, scale="none", **options)
    assert "both are stable" in result.verdict
    assert result.to_frame().confidence.min() > 0.9
    assert result.to_dict()["stability"]["counts"] == [2] * 4
    assert "no evidence that clusters exist" in repr(result)


def test_one_cluster_is_judged_too():
    assert "That is stable (1.00): 20 of 20 resamples" in mt.analyze(blobs([0], 300, 20)).verdict


def test_what_is_not_resampled(cli):
    pd.DataFrame(blobs([0, 20])).add_prefix("c").to_csv("data.csv", index=False)
    cli("tree", "data.csv", "-o", "saved.tree")
    for source, options in [
        ("data.csv", {"resamples": 0}),
        ("data.csv", {"height": 9}),
        ("saved.tree", {}),
    ]:
        assert mt.analyze(source, **options).to_dict()["stability"] is None
    for source, options in [("data.csv", {"height": 9}), ("saved.tree", {})]:
        with pytest.raises(mt.InputError, match="`resamples`"):
            mt.analyze(source, resamples=5, **options)
    with pytest.raises(mt.InputError, match="`resamples` must"):
        mt.analyze("data.csv", resamples=-1)


def test_many_rows_are_sampled_and_the_output_says_so(monkeypatch):
    monkeypatch.setattr("mergetree.trust.stability._MOST_ROWS", 60)
    assert "only a sample" in repr(mt.analyze(blobs([0, 20]), resamples=2))


@pytest.mark.parametrize("options", [{}, {"method": "hdbscan"}])
def test_heaps_of_equal_rows_return(options):
    steady = mt.analyze(np.repeat([[0.0, 1], [5, 7]], 20, 0), resamples=5, **options).stability
    assert (steady.grades, steady.counts.tolist()) == (["stable"] * 2, [2] * 5)


def test_an_outlier_has_no_confidence():
    X = np.vstack([blobs([0, 9], d=2), [60, 60]])
    assert mt.stability(X, n_resamples=3).rows[-1] == 0
    assert mt.analyze(X, resamples=3).to_frame().confidence.iloc[-1] == 0


def test_one_cluster_is_as_stable_as_the_share_of_resamples_that_give_one(monkeypatch):
    splits = iter([0, 1] * 10)
    found = mt.find_clusters(np.random.default_rng(0).normal(size=(100, 2)))

    def shave_off_five(method, found, part, pool):
        return (np.arange(len(part)) < 5) * next(splits)

    monkeypatch.setattr(Auto, "refit", shave_off_five)
    steady = mt.stability(found, n_jobs=1)
    assert (steady.clusters.tolist(), steady.grades) == ([0.5], ["unstable"])
