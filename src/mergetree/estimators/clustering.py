"""The default clustering and the plain cut, as estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from mergetree.errors import InputError
from mergetree.estimators.base import TreeEstimator
from mergetree.hierarchy.tree import ClusterTree, cluster_tree, with_origin
from mergetree.methods.clustering import partition_in
from mergetree.methods.finding import find_clusters
from mergetree.methods.problem import Problem
from mergetree.methods.registry import method_of
from mergetree.methods.single import Single
from mergetree.neighbours.thresholds import LEAST_SIZE
from mergetree.options.table import Options
from mergetree.placing.placer import CONTAMINATION
from mergetree.runtime.arrays import Floats
from mergetree.runtime.choices import positive
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, make_space


class TreeClustering(TreeEstimator):
    """Clusters with no tuning, as a scikit-learn estimator.

    Parameters
    ----------
    n_clusters, metric, min_samples, scale, adapt, exact, random_state, n_jobs, device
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
        device: Any = None,
    ) -> None:
        self.device = device
        self.n_clusters, self.metric, self.min_samples = n_clusters, metric, min_samples
        self.scale, self.contamination, self.n_jobs = scale, contamination, n_jobs
        self.adapt, self.exact, self.random_state = adapt, exact, random_state

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows, each of which counts as often as its weight says."""
        options = self.metric, self.min_samples, self.scale, self.n_jobs
        if not positive("contamination", self.contamination, or_zero=True) <= 0.5:
            raise InputError(f"contamination must be from 0 to 0.5, not {self.contamination!r}.")
        rows = self._checked(X, reset=True)
        clustering = find_clusters(
            rows,
            self.n_clusters,
            *options,
            adapt=self.adapt,
            exact=self.exact,
            sample_weight=sample_weight,
            random_state=self.random_state,
            device=self.device,
        )
        found = partition_in(clustering)
        self.labels_, self.n_clusters_ = found.labels, found.n_clusters
        self.is_core_ = found.is_core
        self.alternatives_, self.outlier_scores_ = found.alternatives, found.outlier_scores
        placer = method_of(found).placer(found, self._known(rows), self.metric)
        self._keep(found.searched_tree, replace(placer, contamination=float(self.contamination)))
        if found.is_approximate:
            del self.tree_
        return self

    def _exact_tree(self) -> ClusterTree:
        rows = self._placer.measurable(self._placer.known)
        tree = cluster_tree(
            rows, self.metric, self.min_samples or LEAST_SIZE - 1, n_jobs=self.n_jobs
        )
        return with_origin(tree, scaling=self._placer.scaling)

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
    metric, min_samples, scale, n_jobs, box, device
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
        device: Any = None,
    ) -> None:
        self.n_clusters, self.height, self.metric = n_clusters, height, metric
        self.box, self.device = box, device
        self.min_samples, self.scale, self.n_jobs = min_samples, scale, n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Build the tree, and cut it."""
        rows, is_counted = self._checked(X, reset=True), self.height is None
        count = self.n_clusters if is_counted else None
        options = Options(height=self.height, clusters=count, min_samples=self.min_samples)
        with Pool(self.n_jobs, serial=callable(self.metric), device=self.device) as pool:
            space = make_space(rows, self.metric, self.scale, pool, self.box)
            found = Single().fit(Problem(space, options), pool)
        self.labels_, self.n_clusters_ = found.labels, found.n_clusters
        if is_counted:
            found = replace(found, reach=np.full(len(found.labels), np.inf))
        self._keep(found.tree, Single().placer(found, self._known(rows), self.metric))
        return self
