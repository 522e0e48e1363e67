"""A score for scikit-learn's parameter searches."""

from typing import Any

import numpy as np

from mergetree.estimators.base import TreeEstimator
from mergetree.hierarchy.cuts import NOISE
from mergetree.trust.validity import dbcv


def dbcv_scorer(estimator: Any, X: Any, y: None = None) -> float:
    """Score the labels that a fitted estimator predicts, as ``scoring`` in a parameter search.

    Parameters
    ----------
    estimator, X
        The estimator, and the rows on which to judge it under its own metric and scaling.
    y
        Ignored. scikit-learn passes it to every scorer.

    Returns
    -------
    float
        The result of ``dbcv``.

    Examples
    --------
    >>> import mergetree as mt
    >>> X = [[0], [1], [2], [3], [20], [21], [22], [23]]
    >>> round(mt.dbcv_scorer(mt.HDBSCAN(3).fit(X), X), 2)
    0.94
    """
    labels = estimator.predict(X) if hasattr(estimator, "predict") else estimator.fit_predict(X)
    if not isinstance(estimator, TreeEstimator):
        return dbcv(X, labels, getattr(estimator, "metric", "euclidean"))
    is_finite = labels >= NOISE
    rows, metric = estimator.measured(X, is_finite)
    return dbcv(rows, labels[is_finite], metric) * float(np.mean(is_finite))
