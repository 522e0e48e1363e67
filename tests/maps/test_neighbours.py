import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.neighbors import NearestNeighbors

import mergetree as mt


def share_in_own_class(X, classes):
    return (classes == classes[NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]].T).mean()


def test_the_digits_keep_their_neighbours():
    X, classes = load_digits(return_X_y=True)
    points = mt.neighbor_map(X).points
    assert share_in_own_class(points, classes) > share_in_own_class(X, classes) - 0.01


def test_the_map_is_the_same_for_any_row_order_and_thread_count():
    random = np.random.default_rng(0)
    X, order = random.normal(size=(3000, 6)), random.permutation(3000)
    assert (
        mt.neighbor_map(X, n_jobs=1).points[order] == mt.neighbor_map(X[order], n_jobs=3).points
    ).all()


@pytest.mark.parametrize("X", [[1], [1, 1, 1], [[0, 1], [5, 2]], np.arange(50.0), np.eye(9)])
def test_awkward_rows_get_finite_places(X):
    points = mt.neighbor_map(X).points
    assert points.shape == (len(X), 2)
    assert np.isfinite(points).all()


def test_a_graph_is_refused():
    with pytest.raises(mt.InputError, match="needs all distances"):
        mt.neighbor_map(sparse.coo_array(([1.0], ([0], [1])), (3, 3)), "precomputed")
