"""Distances that the caller gives: matrices, graphs and functions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import mergetree as mt
from tests import oracles
from tests.strategies import clouds, matrices, with_min_samples

CONTAINERS = [sparse.csr_matrix, sparse.csc_array, sparse.coo_array]


def graph(D, container=sparse.coo_array, stored=True):
    i, j = np.nonzero(np.isfinite(D) & ~np.eye(len(D), dtype=bool) & stored)
    return container(sparse.coo_array((D[i, j], (i, j)), shape=D.shape))


FORMS = {
    "square": lambda D: D,
    "float32": lambda D: D.astype(np.float32),
    "fortran": np.asfortranarray,
    "condensed": lambda D: D[np.triu_indices(len(D), 1)],
    "one-sided graph": lambda D: graph(D, stored=np.tri(len(D), dtype=bool)),
    **{kind.__name__: lambda D, kind=kind: graph(D, kind) for kind in CONTAINERS},
}


@pytest.mark.parametrize("form", FORMS)
@given(with_min_samples(matrices(), most=4))
def test_each_form_gives_the_oracles_forest(form, case):
    D, min_samples = case
    data = FORMS[form](D.copy())
    before = data.copy()
    span = mt.spanning_tree(data, "precomputed", min_samples)
    oracles.assert_minimal(span, oracles.reachability(D, min_samples))
    if sparse.issparse(data):
        data, before = data.data, before.data
    assert np.array_equal(data, before)


@pytest.mark.parametrize("shape", [lambda condensed: condensed, squareform])
def test_a_memory_mapped_matrix_of_several_blocks(tmp_path, shape):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    np.save(tmp_path / "D.npy", shape(pdist(X)))
    span = mt.spanning_tree(np.load(tmp_path / "D.npy", mmap_mode="r"), "precomputed", 5)
    np.testing.assert_allclose(span.weights, mt.spanning_tree(X, min_samples=5).weights, 1e-14)


def test_a_row_with_too_few_edges_has_no_core_distance():
    ends = [0, 0, 1, 2, 3, 1, 4], [1, 2, 2, 3, 4, 4, 5]
    edges = sparse.coo_array(([1, 2, 0, 5, 3, 7, 0.5], ends), shape=(6, 6))
    span = mt.spanning_tree(edges, "precomputed", 3)
    assert span.weights.tolist() == [2, 2, 5, 5]
    assert span.core_distances.tolist() == [2, 1, 2, 5, 3, np.inf]


@pytest.mark.parametrize("form", [np.array, graph])
def test_asymmetry_at_rounding_level_takes_the_smaller(form):
    D = np.array([[0, 0.1 + 0.2], [0.3, 0]])
    assert mt.spanning_tree(form(D), "precomputed").weights.tolist() == [0.3]


@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
@pytest.mark.parametrize(
    ("value", "mirror", "message"),
    [(1, 6, "not symmetric: row 2"), (np.nan, np.nan, "row 2.*NaN"), (-1, -1, "row 2.*negative")],
)
def test_a_bad_distance_is_named(form, value, mirror, message):
    D = np.array([[0, 2, 7, 9], [2, 0, 5, 8], [7, 5, 0, value], [9, 8, mirror, 0]])
    with pytest.raises(mt.InputError, match=message):
        mt.spanning_tree(form(D), "precomputed")


@given(st.integers(0, 9))
def test_a_bad_condensed_entry_is_named(entry):
    row, column = (indices[entry] for indices in np.triu_indices(5, 1))
    with pytest.raises(mt.InputError, match=f"row {row}, column {column} is negative"):
        mt.spanning_tree(1 - 2 * np.eye(10)[entry], "precomputed")


@pytest.mark.parametrize(
    ("D", "message"),
    [(np.ones((3, 3)), "diagonal"), (np.zeros((3, 2)), "square"), (np.ones(4), "condensed")],
)
def test_what_is_no_distance_matrix(D, message):
    with pytest.raises(mt.InputError, match=message):
        mt.spanning_tree(D, "precomputed")


@given(with_min_samples(clouds(rows=(1, 25))))
def test_a_callable(case):
    X, min_samples = case
    span = mt.spanning_tree(X, lambda a, b: np.abs(a - b).max(), min_samples)
    D = oracles.distances(X, "chebyshev")
    oracles.assert_minimal(span, oracles.reachability(D, min_samples))


def test_a_callable_takes_any_objects():
    words = ["tree", "trees", "free", "a"]
    assert mt.spanning_tree(words, lambda a, b: len(set(a) ^ set(b))).weights.tolist() == [1, 2, 4]


@pytest.mark.parametrize("answer", [-1, np.nan, "far", None])
def test_a_callables_bad_answer_is_named(answer):
    with pytest.raises(mt.InputError, match="row 0"):
        mt.spanning_tree([1, 2], lambda a, b: answer)
