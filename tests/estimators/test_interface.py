import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import mergetree as mt
from tests import oracles

FOR_CLASSIFIERS = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "It takes whatever has predict_proba for a classifier.",
)


@pytest.mark.filterwarnings("ignore:Merges tie", "ignore:Can't check dok")
@parametrize_with_checks(
    [mt.TreeClustering(), mt.SingleLinkage(), mt.HDBSCAN(), mt.DBSCAN()],
    expected_failed_checks=lambda _: FOR_CLASSIFIERS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("d", [3, 40])
@pytest.mark.parametrize(
    "form", ["euclidean", "manhattan", "cosine", "jaccard", "sparse", "precomputed"]
)
def test_a_new_row_follows_its_nearest_within_the_height(form, d):
    X = np.random.default_rng(0).normal(size=(900, d))
    X = X > 0 if form == "jaccard" else X
    metric = "euclidean" if form == "sparse" else form
    D = oracles.distances(X, "euclidean" if form == "precomputed" else metric)
    known, new = (D[:700, :700], D[700:, :700]) if form == "precomputed" else (X[:700], X[700:])
    height = np.median(D[700:, :700].min(axis=1)) * (1 + 1e-9)
    model = mt.SingleLinkage(height=height, metric=metric).fit(
        sparse.csr_array(known) if form == "sparse" else known
    )
    for label, distances in zip(model.predict(new), D[700:, :700], strict=True):
        nearest = model.labels_[distances == distances.min()]
        assert label in (nearest if distances.min() <= height else [-1])


@pytest.mark.parametrize(
    "model", [mt.TreeClustering(scale="range"), mt.HDBSCAN(), mt.SingleLinkage(scale="zscore")]
)
def test_a_pickled_model_keeps_its_rows_scaling_and_tree(model):
    X = (np.random.default_rng(0).normal(size=(100, 2)) + np.tile([[0, 0], [12, 0]], (50, 1))) * [
        1,
        0.01,
    ]
    rows = X.copy()
    model.fit(rows)
    rows[:] = 0
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict(X), model.labels_)
    assert copy.predict([[12.5, 0]]) == model.labels_[1] != model.labels_[0]
    assert copy.tree_.cut(np.inf).max() == 0


@pytest.mark.parametrize(
    "model", [mt.TreeClustering(scale="range"), mt.SingleLinkage(scale="range")]
)
def test_errors_go_to_a_frames_columns_by_name(model):
    frame, errors = (
        pd.DataFrame({"a": [0, 0.5, 1], "b": [0, 1, 1000]}),
        pd.Series({"b": 0, "a": 0.1}),
    )
    assert mt.certify(model.fit(frame).tree_, column_errors=errors).error == pytest.approx(0.1)
    with pytest.raises(mt.InputError, match="Unknown column 'b'"):
        mt.certify(model.fit(frame.to_numpy()).tree_, column_errors=errors)
