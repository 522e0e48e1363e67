import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

import mergetree as mt
from tests import oracles

SIZES = pd.CategoricalDtype(["XS", "S", "M", "L", "XL"], ordered=True)
MIXED = pd.DataFrame(
    {
        "x": [1.5, None, 4, 10, -2, 3],
        "k": [2] * 6,
        "size": pd.Series(["S", "L", None, "XL", "S", "L"], dtype=SIZES),
        "colour": ["red", "blue", "red", None, "green", "blue"],
        "smoker": pd.array([True, False, False, None, True, False], "boolean"),
    }
)
# What daisy(metric = "gower") gives for it, in version 2.1.8 of R's package cluster.
DAISY = np.array([480, 217.5, 410, 186, 402, 360, 120, 480, 0, 180, 450, 260, 480, 220, 444]) / 720


def test_the_oracle_is_daisy():
    np.testing.assert_allclose(squareform(oracles.gower(MIXED)), DAISY)


def test_gower_from_each_door(cli):
    expected = oracles.forest_weights(squareform(DAISY))
    polars = pl.DataFrame(
        MIXED.astype(object).where(MIXED.notna(), None).to_dict("list"), strict=False
    )
    polars = polars.with_columns(pl.col("size").cast(pl.Enum(list(SIZES.categories))))
    for frame in (MIXED, polars):
        np.testing.assert_allclose(mt.spanning_tree(frame, "gower").weights, expected)
        found = mt.analyze(frame, metric="gower", columns="x:smoker", height=0.1)
        assert found.to_dict()["tree_length"] == pytest.approx(expected.sum())
    MIXED.to_csv("mixed.csv", index=False)
    options = "--metric", "gower", "--columns", "*", "--ordered", "size=XS<S<M<L<XL"
    assert cli.json("tree", "mixed.csv", *options)["tree_length"] == pytest.approx(expected.sum())


@given(st.integers(0, 10**6), st.integers(2, 60), st.integers(1, 2))
def test_the_exact_tree_under_gower(seed, n, min_samples):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=n).round(1),
            "size": pd.Series(random.choice(SIZES.categories, n), dtype=SIZES),
            "colour": random.choice(["red", "blue", "green"], n),
            "flag": pd.array(random.random(n) < 0.4, "boolean"),
        }
    )
    gaps = random.random(frame.shape) < 0.3
    gaps[gaps.all(axis=1)] = gaps[0] = False
    frame = frame.mask(gaps)
    expected = oracles.reachability(oracles.gower(frame), min_samples)
    oracles.assert_minimal(mt.spanning_tree(frame, "gower", min_samples), expected, atol=1e-14)


@pytest.mark.parametrize(("n", "d"), [(40, 4), (900, 6), (700, 70)])
@pytest.mark.parametrize("metric", ["correlation", "spearman", "braycurtis", "shares"])
def test_the_exact_tree_has_scipys_values(metric, n, d):
    X = np.random.default_rng(0).poisson(30, (n, d)) + np.arange(d) / 2
    if metric == "shares":
        X, metric = X / X.sum(axis=1, keepdims=True), "braycurtis"
    D = pdist(rankdata(X, axis=1), "correlation") if metric == "spearman" else pdist(X, metric)
    expected = oracles.reachability(squareform(D), 3)
    oracles.assert_minimal(mt.spanning_tree(X, metric, 3), expected, atol=1e-13)


@pytest.mark.parametrize("metric", ["correlation", "spearman", "braycurtis", "gower"])
def test_only_an_error_in_distances_is_certified(metric):
    tree = mt.cluster_tree(np.random.default_rng(0).random((20, 5)), metric)
    for error in ({"error": 0.1}, {"column_errors": 0.1}):
        with pytest.raises(mt.InputError, match="distance_error"):
            mt.certify(tree, **error)
    low, high = mt.certify(tree, distance_error=0.01).merge_height(0, 1)
    assert high - low == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("X", "metric", "cause"),
    [
        ([[1, 2], [3, 3]], "correlation", "row 1 are equal"),
        ([[1, 2], [3, -1]], "braycurtis", "row 1, column 1 holds -1"),
        ([[1, 2], [0, 0]], "braycurtis", "row 1 is all zeros"),
        ([[1, "a"], [None, None]], "gower", "row 1 are missing"),
        ([[1, "a"], [2, 3]], "gower", "all numbers or all text"),
        ([[1, 2], [np.nan, 3]], "euclidean", "NaN"),
    ],
)
def test_rows_that_a_metric_cannot_measure(X, metric, cause):
    with pytest.raises(mt.InputError, match=cause):
        mt.spanning_tree(X, metric)


@pytest.mark.parametrize("method", ["average", "complete", "ward"])
def test_linkages_are_scipys(method, cli):
    X = np.random.default_rng(0).normal(size=(80, 3))
    tree = mt.cluster_tree(X, "euclidean", linkage=method)
    expected = linkage(X, method)
    np.testing.assert_allclose(oracles.all_merge_heights(tree), squareform(cophenet(expected)))
    assert len(tree.mergegram().dots) == 159
    np.save("rows.npy", X)
    cli("tree", "rows.npy", "--method", method, "-o", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv")["height"], expected[:, 2])
    assert "Only single linkage" in cli.error(
        "tree", "rows.npy", "--method", method, "-o", "t.csv", "--format", "tour"
    )


def test_robust_scaling():
    scaling = mt.spanning_tree(
        [[1, 0], [2, 0], [3, 0], [4, 0], [500, 5]], scale="robust"
    ).origin.scaling
    assert (scaling.centre, scaling.divisor) == ((3, 0), (2, 2))
