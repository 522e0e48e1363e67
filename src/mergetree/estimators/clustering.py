"""The default clustering and the plain cut, as estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from mergetree.clusters.auto.thresholds import LEAST_SIZE
from mergetree.clusters.finding import find_clusters
from mergetree.clusters.placing import CONTAMINATION
from mergetree.errors import InputError
from mergetree.estimators.base import TreeEstimator
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Floats
from mergetree.runtime.choices import positive
from mergetree.space.metrics import Metric


class TreeClustering(TreeEstimator):
    """Clusters with no tuning, as a scikit-learn estimator.

    Parameters
    ----------
    n_clusters, metric, min_samples, scale, adapt, exact, random_state, n_jobs
        As in ``find_clusters``.
    contamination
        The share of new rows from the same source to which ``predict`` gives -1, for being further
        out than nearly all fitted rows. With 0 it gives every row a cluster.

    Attributes
    ----------
    labels_, n_clusters_, alternatives_, is_core_, outlier_scores_, tree_
        As in its result.
    probabilities_
        What ``predict_proba`` gives for the fitted rows.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.TreeClustering().fit([[0], [1], [2], [90], [91], [92]]).predict([[3], [40]]).tolist()
    [0, -1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: Metric = "euclidean",
        min_samples: int | None = None,
        scale: str | None = None,
        adapt: bool = True,
        exact: bool | None = None,
        contamination: float = CONTAMINATION,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.min_samples = n_clusters, metric, min_samples
        self.scale, self.contamination, self.n_jobs = scale, contamination, n_jobs
        self.adapt, self.exact, self.random_state = adapt, exact, random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Cluster the rows."""
        options = self.metric, self.min_samples, self.scale, self.n_jobs
        if not positive("contamination", self.contamination, or_zero=True) <= 0.5:
            raise InputError(f"contamination must be from 0 to 0.5, not {self.contamination!r}.")
        rows = self._checked(X, reset=True)
        found = find_clusters(
            rows,
            self.n_clusters,
            *options,
            adapt=self.adapt,
            exact=self.exact,
            random_state=self.random_state,
        )
        self.labels_, self.n_clusters_ = found.labels, found.n_clusters
        self.is_core_ = found.is_core
        self.alternatives_, self.outlier_scores_ = found.alternatives, found.outlier_scores
        self._keep(
            rows,
            found.labels,
            found.searched_tree,
            contamination=float(self.contamination),
            is_adapted=found.is_adapted,
            is_compact=found.is_compact,
        )
        if found.is_approximate:
            del self.tree_
        return self

    def _exact_tree(self) -> ClusterTree:
        rows = self._placer.measurable(self._placer.known)
        tree = cluster_tree(
            rows, self.metric, self.min_samples or LEAST_SIZE - 1, n_jobs=self.n_jobs
        )
        return replace(tree, origin=replace(tree.origin, scaling=self._placer.scaling))

    @property
    def probabilities_(self) -> Floats:
        """The fitted rows' memberships."""
        with self._pool() as pool:
            return self._placer.own_memberships(pool)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        refuses_nan = self.metric in ("precomputed", "haversine") or callable(self.metric)
        tags.input_tags.allow_nan = not refuses_nan
        return tags


class SingleLinkage(TreeEstimator):
    """A plain cut of the exact tree.

    Parameters
    ----------
    n_clusters, height
        Where to cut, as in ``ClusterTree.cut``. A height, if given, takes the place of the number,
        and then a new row further than that from all known rows is noise. Under a number of
        clusters, every new row gets that of its nearest.
    metric, min_samples, scale, n_jobs, box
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
        box: Any = None,
    ) -> None:
        self.n_clusters, self.height, self.metric = n_clusters, height, metric
        self.box = box
        self.min_samples, self.scale, self.n_jobs = min_samples, scale, n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Build the tree, and cut it."""
        options = self.metric, self.min_samples, self.scale, self.n_jobs
        rows = self._checked(X, reset=True)
        tree = cluster_tree(rows, *options, box=self.box)
        is_counted = self.height is None
        self.labels_ = tree.cut(self.height, n_clusters=self.n_clusters if is_counted else None)
        self.n_clusters_ = int(self.labels_.max()) + 1
        reach = np.full(len(self.labels_), np.inf if is_counted else self.height, float)
        self._keep(rows, self.labels_, tree, reach=reach, contamination=0.0)
        return self
