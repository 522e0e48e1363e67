"""Inputs of the kinds that break other libraries."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mergetree as mt
from mergetree.runtime import memory
from tests import oracles
from tests.strategies import clouds, generators, with_min_samples

NANOSECONDS = 1731000000000000000 + np.array([1, 4, 11, 12, 112, 1113, 86400000001113])
ULP = 2.0**-51
EXTREMES = {
    "duplicates": [[1.5, 2], [4.5, 6], [1.5, 2], [1.5, 2], [4.5, 6], [9.5, 18], [1.5, 2]],
    "float32 map grid": np.float32([[612345.25, 5412870.5], [612345.3125, 5412870.5], [6e5, 5e6]]),
    "millimetres": [[431207.001, 6103554.002], [431207.004, 6103554.006], [431208.5, 6103555.25]],
    "timestamps": NANOSECONDS[:, None],
    "all of int64": np.array([[-(2**63), 0], [1 - 2**63, 1], [2**63 - 1, 0], [2**63 - 4, 4]]),
    "all of uint64": np.array([[0], [3], [2**64 - 1], [2**64 - 2]], np.uint64),
    "huge": [[0, 0], [3e200, 4e200], [-5e200, 1.2e201], [3e200, 5e200], [4e201, 5e200]],
    "tiny": [[0, 0], [8e-200, 6e-200], [8e-200, 7e-200], [-9e-200, -1.2e-199]],
    "huge and tiny": [[0, 0], [3e-300, 4e-300], [1e300, 0], [1e300, 1e-300]],
    "one ulp apart": 3 + ULP * np.array([[0, 0], [1, 0], [1, 1], [4, 1], [7, 5], [0, 0]]),
    "signed zeros": [[0.0, -0.0], [-0.0, 0.0], [1, 0]],
    "one row": [[4, -2, 7]],
    "uint8": np.uint8([[3], [250]]),
    "int8": np.int8([[-128, 127], [127, -128]]),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_values(name):
    X = EXTREMES[name]
    span = mt.spanning_tree(X)
    oracles.assert_minimal(span, oracles.exact_euclidean(np.asarray(X).tolist()), rtol=1e-15)
    assert span.edges.shape == (len(X) - 1, 2)


@given(generators, st.integers(1, 3))
def test_any_mix_of_magnitudes(random, min_samples):
    X = random.integers(-3, 4, (9, 2)) * 10.0 ** random.choice([-300, -170, 0, 170, 300], (9, 2))
    W = oracles.reachability(oracles.exact_euclidean(X.tolist()), min_samples)
    oracles.assert_minimal(mt.spanning_tree(X, min_samples=min_samples), W, rtol=1e-15)


def test_more_copies_than_any_list_holds():
    span = mt.spanning_tree(np.tile([[0, 0], [6, 8], [6, 21]], (2000, 1)), min_samples=5)
    assert span.weights.tolist() == [0] * 5997 + [10, 13]
    assert not span.core_distances.any()


def test_min_samples_counts_the_row_and_its_copies():
    X = [[0, 0], [1, 0], [1, 2], [5, 3], [5, 3], [12, 3], [20, 9]]
    span = mt.spanning_tree(X, "manhattan", 3)
    assert span.weights.tolist() == [3, 3, 5, 5, 7, 21]
    assert span.core_distances.tolist() == [3, 2, 3, 5, 5, 7, 21]


def test_pruning_keeps_the_tree_minimal():
    X = np.reshape([pow(1208, power, 10007) for power in range(1, 601)], (300, 2))
    assert mt.spanning_tree(X, min_samples=5).length == pytest.approx(203945.79065210785, 1e-12)


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i4", "u1", np.longdouble, object])
@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: np.repeat(X, 3, axis=1)[:, ::3],
        lambda X: pd.DataFrame(X.tolist()),
        lambda X: pl.DataFrame(X.tolist(), orient="row") if X.dtype != np.longdouble else X,
    ],
)
def test_dtype_and_layout_do_not_matter(dtype, layout):
    X = np.array([[0, 1, 9], [2, 7, 1], [3, 3, 3], [8, 0, 2], [8, 1, 4], [1, 1, 7], [5, 9, 9]])
    given = X.astype(dtype)
    span = mt.spanning_tree(layout(given), min_samples=2)
    oracles.assert_minimal(span, oracles.reachability(oracles.distances(X), 2))
    assert np.array_equal(given, X)


def test_a_frames_integers_stay_exact_beside_floats():
    frame = pd.DataFrame({"time": NANOSECONDS[:3], "level": [0.5, 4.5, 4.5]})
    assert mt.spanning_tree(frame).weights.tolist() == [5, 7]


def test_parallel_rows_are_never_at_a_negative_cosine_distance():
    X = [[0.1, 0.7, 0.3], [0.1, 0.7, 0.3], [0.3, 2.1, 0.9], [1, 1, 1], [7, 7, 7], [-2, -2, -2]]
    weights = mt.spanning_tree([*X, [5, -5, 0]], "cosine").weights
    assert weights.min() == 0
    np.testing.assert_allclose(weights, [0, 0, 0, 0.17318936919688824, 1, 1], atol=1e-15)


def test_the_date_line_and_the_poles_tear_nothing_apart():
    places = [[-16.5, 179.9], [-16.5, -179.95], [-17, 180], [-17, -180], [90, 0], [90, 135]]
    weights = mt.spanning_tree([*places, [89.9, 20], [89.9, -160]], "haversine").weights
    expected = [0, 0, 11.119508023353, 11.119508023353, 15.992405233822, 55.851855263424]
    np.testing.assert_allclose(weights, [*expected, 11831.823476543643], rtol=1e-9)


@pytest.mark.parametrize("scale", ["zscore", "range"])
@given(clouds())
def test_scaling(scale, X):
    spread = X.std(axis=0) if scale == "zscore" else np.ptp(X, axis=0)
    scaled = (X - X[0]) / np.where(np.ptp(X, axis=0) > 0, spread, 1)
    oracles.assert_minimal(mt.spanning_tree(X, scale=scale), oracles.distances(scaled), atol=1e-8)


@given(with_min_samples(clouds()), generators, st.sampled_from([None, "zscore"]))
def test_row_order_and_threads_do_not_change_the_hierarchy(case, random, scale):
    X, min_samples = case
    order = random.permutation(len(X))
    heights = oracles.all_merge_heights(mt.cluster_tree(X, "euclidean", min_samples, scale, 1))
    shuffled = mt.cluster_tree(X[order], "euclidean", min_samples, scale, 3)
    assert np.array_equal(oracles.all_merge_heights(shuffled), heights[order][:, order])


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 1], [np.nan, 2]], {}, "NaN.* row 1, column 0"),
        (pd.DataFrame({"a": [0, 1], "b": [np.inf, 2]}), {}, "inf.* row 0, column 'b'"),
        (pl.DataFrame({"a": [1, None]}), {}, "NaN.* row 1"),
        (np.ma.array([1, 2], mask=[0, 1]), {}, "NaN.* row 1"),
        (sparse.csr_array([[0, 1], [0, np.nan]]), {}, "NaN.* row 1"),
        (np.empty((0, 2)), {}, "no rows"),
        ([[1, 2], [3]], {}, "differ in length"),
        ([[1, "x"]], {}, "'x' in row 0, column 1"),
        ([1j, 2], {}, "not a real number"),
        ([[1e308, 0], [-1e308, 0]], {}, "overflow"),
        ([1, 2], {"metric": "euclidian"}, "Did you mean 'euclidean'"),
        ([1, 2], {"scale": "standard"}, "Unknown scale"),
        ([1, 2], {"min_samples": 3}, "min_samples"),
        ([1, 2], {"min_samples": 0}, "min_samples"),
        ([1, 2], {"n_jobs": 0}, "n_jobs"),
        ([[10, 50], [120, 40]], {"metric": "haversine"}, "latitude 120 in row 1.*swapped"),
        ([[10, 50]], {"metric": "haversine", "scale": "range"}, "cannot be scaled"),
        ([[1, 2], [0, 0]], {"metric": "cosine"}, "row 1 is all zeros"),
        (sparse.csr_array([[1, 2], [0, 0]]), {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1, 0], [0, 2]], {"metric": "tanimoto"}, "0 or 1, but row 1"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.spanning_tree(X, **options)


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "_free_bytes", lambda: 10**9)
    with pytest.raises(mt.InputError, match=r"needs about 1,000\.0 GB"):
        mt.spanning_tree(np.broadcast_to(0.0, (10**8, 1000)))


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "haversine"])
@pytest.mark.parametrize("min_samples", [128, 300, 499, 500])
def test_core_distances_that_reach_most_rows(metric, min_samples):
    """They are selected and not ranked. The rows have copies and ties."""
    X = np.random.default_rng(min_samples).integers(1, 25, (500, 2)).astype(float)
    W = oracles.reachability(oracles.distances(X, metric), min_samples)
    oracles.assert_minimal(mt.spanning_tree(X, metric, min_samples), W, rtol=1e-9)


def test_weights_count_as_copies_in_a_core_distance_that_reaches_most_rows():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(400, 2)), random.integers(1, 4, 400)
    weighted = mt.HDBSCAN(5, 600).fit(X, sample_weight=weights).tree_
    repeated = np.sort(oracles.distances(X).repeat(weights, axis=1))[:, 599]
    assert np.array_equal(weighted.nodes.birth[:400], repeated)
