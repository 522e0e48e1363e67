"""scikit-learn's metrics, on our engines where they reduce to one of ours."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import BallTree

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.space.metrics import METRICS, Metric, Pairwise

_ALIASES = {
    "l1": "manhattan",
    "cityblock": "manhattan",
    "l2": "euclidean",
    "infinity": "chebyshev",
    "matching": "hamming",
}
_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_READ = ("p", "V", "VI", "max_distance")
"""The parameters that our own engines take into account."""
_LINEAR = ("seuclidean", "mahalanobis")


def own_metric(metric: Metric, parameters: dict[str, Any]) -> Metric:
    """Name the metric under which the result of ``own_rows`` has scikit-learn's distances."""
    if callable(metric):
        return partial(metric, **parameters) if parameters else metric
    if metric in ("minkowski", "p") and parameters.get("w") is None:
        metric = _POWERS.get(parameters.get("p", 2), metric)
    if metric == "pyfunc":
        return parameters["func"]
    name = "euclidean" if metric in _LINEAR else _ALIASES.get(metric, metric)
    has_own = any(value is not None and key not in _READ for key, value in parameters.items())
    # Unlike ours, its Bray-Curtis takes negative values.
    if name in METRICS and name != "braycurtis" and not has_own:
        return name
    if name in BallTree.valid_metrics and not (has_own and name in METRICS):
        return Pairwise(DistanceMetric.get_metric(name, **parameters).pairwise)
    return Pairwise(partial(pairwise_distances, metric=name, **parameters))


def check_box(box: Any, metric: Metric) -> None:
    """Refuse a periodic box where the rows are not measured as they are."""
    if box is not None and metric in (*_LINEAR, "precomputed"):
        raise InputError(f"`box` does not apply to the metric {metric!r}.")


def linear_map(rows: Any, metric: Metric, parameters: dict[str, Any]) -> Floats | None:
    """Find the matrix that makes these distances Euclidean. By default it fits the rows."""
    if metric not in _LINEAR:
        return None
    if issparse(rows):
        raise InputError(f"The metric {metric!r} needs dense rows.")
    try:
        if metric == "seuclidean":
            variances = parameters["V"] if "V" in parameters else rows.var(axis=0, ddof=1)
            return np.linalg.cholesky(np.linalg.inv(np.diag(variances)))
        if "VI" in parameters:
            return np.linalg.cholesky(parameters["VI"])
        covariance = parameters["V"] if "V" in parameters else np.atleast_2d(np.cov(rows.T))
        return np.linalg.cholesky(np.linalg.inv(covariance))
    except np.linalg.LinAlgError as error:
        raise InputError(
            f"The metric {metric!r} needs variances above 0 in every direction."
        ) from error


def own_rows(rows: Any, metric: Metric, matrix: Floats | None) -> Any:
    """Put rows in the form that ``own_metric`` measures."""
    if matrix is not None:
        return np.einsum("ij,jk->ik", rows, matrix)  # Unlike BLAS, it rounds alike in any batch.
    if metric in ("jaccard", "matching"):
        return rows != 0
    if metric != "haversine":
        return rows
    if issparse(rows):
        raise InputError("The metric 'haversine' needs dense rows.")
    if rows.shape[1] == 2 and (np.abs(rows) > (np.pi / 2 + 1e-6, 2 * np.pi + 1e-6)).any():
        raise InputError(
            "This estimator takes latitude and longitude in radians. Pass np.radians(X)."
        )
    degrees = np.degrees(rows, dtype=float)
    return degrees.clip((-90, -360), (90, 360)) if rows.shape[1] == 2 else degrees
