"""The default clustering and the plain cut, as estimators."""

from typing import Any, Self

import numpy as np

from mergetree.clusters.finding import find_clusters
from mergetree.estimators.base import TreeEstimator
from mergetree.hierarchy.tree import cluster_tree
from mergetree.space.metrics import Metric


class TreeClustering(TreeEstimator):
    """Clusters with no tuning. The parameters are those of ``find_clusters``.

    Attributes
    ----------
    labels_, n_clusters_, alternatives_, is_core_, outlier_scores_, tree_
        As in its result.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.TreeClustering().fit([[0], [1], [2], [90], [91], [92]]).predict([[3], [80]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Metric = "euclidean",
        min_samples: int | None = None,
        scale: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.min_samples = n_clusters, metric, min_samples
        self.scale, self.n_jobs = scale, n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the rows."""
        options = self.metric, self.min_samples, self.scale, self.n_jobs
        found = find_clusters(self._remember(X), self.n_clusters, *options)
        self.labels_, self.n_clusters_, self.is_core_ = (
            found.labels,
            found.n_clusters,
            found.is_core,
        )
        self.alternatives_, self.outlier_scores_ = found.alternatives, found.outlier_scores
        self._keep(found.tree)
        self._reach = np.full(len(found.labels), np.inf)
        return self


class SingleLinkage(TreeEstimator):
    """A plain cut of the exact tree.

    Parameters
    ----------
    n_clusters, height
        Where to cut, as in ``ClusterTree.cut``. A height, if given, takes the place of the number,
        and then a new row further than that from all known rows is noise.
    metric, min_samples, scale, n_jobs
        As in ``spanning_tree``.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.SingleLinkage(height=2).fit([[0], [1], [9]]).predict([[3], [5], [8]]).tolist()
    [0, -1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        height: float | None = None,
        metric: Metric = "euclidean",
        min_samples: int = 1,
        scale: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.height, self.metric = n_clusters, height, metric
        self.min_samples, self.scale, self.n_jobs = min_samples, scale, n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Build the tree, and cut it."""
        options = self.metric, self.min_samples, self.scale, self.n_jobs
        self._keep(cluster_tree(self._remember(X), *options))
        is_counted = self.height is None
        self.labels_ = self.tree_.cut(
            self.height, n_clusters=self.n_clusters if is_counted else None
        )
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._reach = np.full(len(self.labels_), np.inf if is_counted else self.height, float)
        return self
