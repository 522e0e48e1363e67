"""HDBSCAN, with scikit-learn's parameters."""

from typing import Any, Self

import numpy as np

from mergetree.clusters.condensed import Selection, select_clusters
from mergetree.errors import InputError
from mergetree.estimators.base import TreeEstimator
from mergetree.hierarchy.tree import cluster_tree
from mergetree.runtime.choices import choose, positive, whole_number
from mergetree.space.metrics import Metric
from mergetree.space.norms import EARTH_RADIUS_KM

_ALIASES = {
    "l1": "manhattan",
    "cityblock": "manhattan",
    "l2": "euclidean",
    "minkowski": "euclidean",
}


class HDBSCAN(TreeEstimator):
    """HDBSCAN on the exact tree, with the same result for any order of the rows.

    The parameters mean what they do in ``sklearn.cluster.HDBSCAN``. So here alone,
    ``"haversine"`` takes radians, and ``cluster_selection_epsilon`` is then in radians too.

    Attributes
    ----------
    labels_, probabilities_
        As in scikit-learn, with clusters numbered by descending size.
    outlier_scores_
        GLOSH, from 0 to 1.
    tree_
        The hierarchy, for further cuts and for certificates.

    Examples
    --------
    >>> import mergetree as mt
    >>> X = [[10], [11], [12], [17], [22], [23], [24]]
    >>> mt.HDBSCAN(min_cluster_size=3, min_samples=2).fit_predict(X).tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Metric = "euclidean",
        *,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.min_cluster_size, self.min_samples = min_cluster_size, min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size, self.metric = max_cluster_size, metric
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster, self.n_jobs = allow_single_cluster, n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the rows."""
        selection, rows = self._selection(), self._remember(X)
        min_samples = selection.min_cluster_size if self.min_samples is None else self.min_samples
        if whole_number("min_samples", min_samples, 1) > rows.shape[0]:
            raise InputError(
                f"min_samples is {min_samples}, but n_samples = {rows.shape[0]}. Lower it."
            )
        self._keep(cluster_tree(rows, self._own_metric(), min_samples, None, self.n_jobs))
        found = select_clusters(self.tree_.nodes, selection)
        self.labels_, self.probabilities_, self.outlier_scores_, self._reach = found
        return self

    def _selection(self) -> Selection:
        epsilon = positive(
            "cluster_selection_epsilon", self.cluster_selection_epsilon, or_zero=True
        )
        most = self.max_cluster_size
        return Selection(
            whole_number("min_cluster_size", self.min_cluster_size, 2),
            choose("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf")),
            epsilon * (EARTH_RADIUS_KM if self.metric == "haversine" else 1),
            np.inf if most is None else whole_number("max_cluster_size", most, 1),
            bool(self.allow_single_cluster),
        )

    def _own_metric(self) -> Metric:
        return (
            _ALIASES.get(self.metric, self.metric) if isinstance(self.metric, str) else self.metric
        )

    def _checked(self, X: Any, *, reset: bool) -> Any:
        rows = super()._checked(X, reset=reset)
        if self.metric != "haversine":
            return rows
        if np.abs(rows[:, 0]).max() > np.pi / 2:
            raise InputError("HDBSCAN takes latitude and longitude in radians. Pass np.radians(X).")
        return np.degrees(rows, dtype=float)
