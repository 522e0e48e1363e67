"""HDBSCAN, with scikit-learn's parameters."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted

from mergetree.clusters.condensed import SelectionRule, select_clusters
from mergetree.clusters.representatives import weighted_medoid
from mergetree.errors import InputError
from mergetree.estimators.base import TreeEstimator
from mergetree.estimators.matrices import dense_distances, sparse_span
from mergetree.estimators.metrics import check_box, linear_map, own_metric, own_rows
from mergetree.hierarchy.cuts import NOISE, labels_at, members_of, number_groups
from mergetree.hierarchy.tree import cluster_tree
from mergetree.placing.placer import Placement
from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.choices import choose, positive, whole_number
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.norms import EARTH_RADIUS_KM
from mergetree.space.weights import SLACK, check_weights
from mergetree.spanning.engines import tile_edges
from mergetree.spanning.exact import span_space
from mergetree.spanning.tree import SpanningTree

INFINITE, MISSING = -2, -3
_TREES = {"kd_tree": KDTree, "ball_tree": BallTree}


class HDBSCAN(TreeEstimator):
    """HDBSCAN on the exact tree, with the same result for any order of the rows.

    It takes the place of ``sklearn.cluster.HDBSCAN``, and the parameters mean what they do there.
    So here alone, ``"haversine"`` takes radians.

    Parameters
    ----------
    min_cluster_size, max_cluster_size
        The fewest and the most rows of a cluster.
    min_samples
        How many rows make a neighbourhood, the row itself included. By default the least size.
    cluster_selection_method, cluster_selection_epsilon, allow_single_cluster
        ``"eom"`` takes the most lasting clusters, and ``"leaf"`` the finest. Those that part below
        epsilon stay together. All rows are one cluster only if that is allowed.
    metric, metric_params, alpha
        Any of scikit-learn's metrics or ours, its parameters, and a divisor of the distances.
    store_centers
        ``"centroid"``, ``"medoid"`` or ``"both"``.
    algorithm, leaf_size, copy, n_jobs
        Only the last, the number of threads, has an effect.
    memberships
        If true, ``probabilities_`` has a column for each cluster, as BERTopic needs it to.
    box, device
        The lengths of a periodic box, and a GPU, as in ``spanning_tree``.

    Attributes
    ----------
    labels_, probabilities_, centroids_, medoids_
        As in scikit-learn, with clusters numbered by descending size. A row with NaN has the label
        -3, and one with inf -2.
    outlier_scores_
        GLOSH, from 0 to 1.
    tree_
        The hierarchy of the finite rows with a weight above 0, for cuts and certificates.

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
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        memberships: bool = False,
        box: Any = None,
        device: Any = None,
    ) -> None:
        self.min_cluster_size, self.min_samples = min_cluster_size, min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric, self.metric_params, self.alpha = metric, metric_params, alpha
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster, self.store_centers = allow_single_cluster, store_centers
        self.copy, self.memberships = copy, memberships
        self.box, self.device = box, device

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows. One with a whole weight counts exactly as that many copies do."""
        selection, given = self._selection(), self._checked(X, reset=True)
        self._check_options(given)
        labels = self._flaws(given)
        weights = None if sample_weight is None else check_weights(sample_weight, len(labels))
        is_weightless = np.zeros(len(labels), np.bool_) if weights is None else weights == 0
        self.fitted_ = used = np.flatnonzero((labels == NOISE) & ~is_weightless)
        if len(used) < len(labels) and self.metric in ("precomputed", "gower"):
            raise InputError(f"Under the metric {self.metric!r}, leave out the rows of weight 0.")
        kept = given if len(used) == len(labels) else given[used]
        self.linear_map_ = linear_map(kept, self.metric, self.metric_params or {})
        rows = self._own_rows(kept)
        weights = None if weights is None else weights[used]
        with Pool(self.n_jobs, serial=callable(self.metric), device=self.device) as pool:
            space, span = self._span(rows, len(used), weights, pool)
            tree = cluster_tree(span)
            found = select_clusters(tree.nodes, selection, weights, pool)
        rule = {"reach": found.reach * self.alpha, "contamination": 0.0}
        self._keep(tree, self._placer_of(self._known(rows), found.labels, tree.origin, **rule))
        self.probabilities_ = np.where(labels == MISSING, np.nan, 0.0)
        self.outlier_scores_ = np.where(labels == MISSING, np.nan, 1.0)
        labels[used], self.probabilities_[used], self.outlier_scores_[used] = found[:3]
        self.labels_, self.weights_ = labels, weights
        if len(weightless := np.flatnonzero((labels == NOISE) & is_weightless)):
            labels[weightless] = self._predicted(given[weightless])
        if self.store_centers and space is not None:
            strengths = found.probabilities if weights is None else found.probabilities * weights
            self._store_centres(kept, space, found.labels, strengths)
        if self.memberships:
            self.probabilities_ = self.predict_proba(X)
        return self

    def predict(self, X: Any) -> Indices:
        """Give each new row the label of its nearest fitted row, if it would join that cluster.

        It does if it is nearer than the height at which the cluster splits off. Otherwise it gets
        -1. Under ``"precomputed"``, X holds the distances from each new row to the fitted ones.
        """
        check_is_fitted(self)
        rows = self._checked(X, reset=False)
        labels = self._flaws(rows)
        if (is_finite := labels == NOISE).any():
            labels[is_finite] = self._predicted(_chosen(rows, is_finite))
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """Give each row's membership in each cluster. Those of noise add up to under a half."""
        with self._pool() as pool:
            rows = self._checked(X, reset=False)
            is_finite = self._flaws(rows) == NOISE
            shares = np.zeros((len(is_finite), max(self.labels_.max() + 1, 0)))
            if is_finite.any():
                placed = self._placed(_chosen(rows, is_finite), pool)
                shares[is_finite] = self._placer.memberships(placed, pool).table()
        return shares

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indices:
        """Cut the fitted tree just below a distance, as DBSCAN* would. Smaller groups are noise."""
        check_is_fitted(self)
        distance = positive("cut_distance", min(cut_distance, 1e300), or_zero=True)
        groups = labels_at(self.tree_.nodes, np.nextafter(distance * self._unit, -np.inf))
        groups = np.where(groups == NOISE, len(groups) + np.arange(len(groups)), groups)
        is_large = np.bincount(groups, self.weights_)[groups] * SLACK >= min_cluster_size
        labels = self.labels_.clip(max=NOISE)
        labels[self.fitted_] = number_groups(np.where(is_large, groups, NOISE), self.weights_)
        return labels

    def score_samples(self, X: Any) -> Floats:
        """Say how ordinary each row is: minus its mean distance to its nearest fitted rows."""
        with self._pool() as pool:
            rows = self._checked(X, reset=False)
            flaws = self._flaws(rows)
            scores, is_finite = np.where(flaws == MISSING, np.nan, -np.inf), flaws == NOISE
            if is_finite.any():
                scores[is_finite] = -self._placed(_chosen(rows, is_finite), pool).remoteness
        return scores

    def _own_rows(self, rows: Any) -> Any:
        return own_rows(rows, self.metric, self.linear_map_)

    def _placed(self, rows: Any, pool: Pool) -> Placement:
        return self._placer.place(self._own_rows(rows), pool)

    def _predicted(self, rows: Any) -> Indices:
        with self._pool() as pool:
            return self._placed(rows, pool).labels

    def _flaws(self, rows: Any) -> Indices:
        """Label the rows that are not finite, and give the others -1."""
        labels = np.full(np.shape(rows)[0], NOISE)
        if self.metric not in ("precomputed", "gower"):
            for label, test in ((INFINITE, np.isinf), (MISSING, np.isnan)):
                if issparse(rows):
                    labels[rows.tocoo().row[test(rows.data)]] = label
                elif rows.dtype.kind == "f" and not np.isfinite([rows.min(), rows.max()]).all():
                    labels[test(rows).any(axis=1)] = label
        return labels

    def _span(
        self, rows: Any, n: int, weights: Floats | None, pool: Pool
    ) -> tuple[Space | None, SpanningTree]:
        min_samples = self.min_cluster_size if self.min_samples is None else self.min_samples
        total = n if weights is None else weights.sum() * SLACK
        if whole_number("min_samples", min_samples, 1) > total:
            cause = f"the number of finite rows, n_samples = {n}"
            if weights is not None:
                cause = f"the sum of the weights, {total:g}. Scale them so that they count rows"
            raise InputError(f"min_samples ({min_samples}) must be at most {cause}.")
        space: Space | None = None
        alpha, is_given = positive("alpha", self.alpha), self.metric == "precomputed"
        if is_given and issparse(rows):
            if weights is not None:
                raise InputError("Weights need all distances, and a sparse graph has only some.")
            max_distance = alpha * (self.metric_params or {}).get("max_distance", 0)
            span = sparse_span(rows, min_samples, max_distance, pool)
        else:
            if is_given:
                space = dense_distances(rows, pool)
            else:
                space = make_space(rows, self._own_metric(), None, pool, self.box)
            assert not isinstance(space, Graph)
            if alpha == 1 or self._is_brute(rows):
                span = span_space(space, min_samples, pool, weights=weights)
            else:
                engine = partial(tile_edges, core_factor=alpha)
                span = span_space(space, min_samples, pool, engine, weights=weights)
        if alpha == 1:
            return space, span
        origin = replace(span.origin, kind="linkage")  # Its heights no longer move as distances do.
        scaled = SpanningTree(span.edges, span.weights / alpha, span.core_distances / alpha, origin)
        return space, scaled

    def _is_brute(self, rows: Any) -> bool:
        """Where scikit-learn holds all distances, its alpha divides the core distances too."""
        return (
            self.algorithm == "brute" or issparse(rows) or self.metric not in BallTree.valid_metrics
        )

    @property
    def _unit(self) -> float:
        return EARTH_RADIUS_KM if self.metric == "haversine" else 1.0

    def _store_centres(self, rows: Any, space: Space, labels: Indices, strengths: Floats) -> None:
        groups, width = members_of(labels), rows.shape[1]
        if self.store_centers != "medoid":
            means = [strengths[group] @ rows[group] / strengths[group].sum() for group in groups]
            self.centroids_: Array = np.reshape(means, (-1, width))
        if self.store_centers != "centroid":
            chosen = [weighted_medoid(space, group, strengths[group]) for group in groups]
            medoids = rows[np.array(chosen, int)]
            medoids = medoids.toarray() if issparse(medoids) else medoids
            self.medoids_: Array = medoids.astype(float)

    def _selection(self) -> SelectionRule:
        epsilon = positive(
            "cluster_selection_epsilon", self.cluster_selection_epsilon, or_zero=True
        )
        most = self.max_cluster_size
        return SelectionRule(
            whole_number("min_cluster_size", self.min_cluster_size, 2),
            choose("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf")),
            epsilon * self._unit,
            np.inf if most is None else whole_number("max_cluster_size", most, 1),
            bool(self.allow_single_cluster),
        )

    def _check_options(self, rows: Any) -> None:
        """Refuse what scikit-learn refuses, in the words that programs match."""
        choose("algorithm", self.algorithm, ("auto", "brute", *_TREES))
        whole_number("leaf_size", self.leaf_size, 1)
        check_box(self.box, self.metric)
        if self.box is not None and self.store_centers in ("centroid", "both"):
            raise InputError("In a periodic `box` a cluster has no centroid. Store its medoid.")
        if self.store_centers is not None:
            choose("store_centers", self.store_centers, ("centroid", "medoid", "both"))
            if self.metric == "precomputed":
                raise InputError("Cannot store centers when using a precomputed distance matrix.")
            if self.metric == "gower":
                raise InputError("Cannot store centers when using categories.")
        if tree := _TREES.get(self.algorithm):
            if self.metric not in tree.valid_metrics:
                raise InputError(
                    f"{self.metric} is not a valid metric for a {tree.__name__}-based algorithm. "
                    "Please select a different metric. With algorithm='auto', any will do."
                )
            if issparse(rows):
                raise InputError(
                    "Sparse data matrices only support algorithm `brute`. Or leave it at auto."
                )

    def _own_metric(self) -> Metric:
        return own_metric(self.metric, self.metric_params or {})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags


def _chosen(rows: Any, is_chosen: Flags) -> Any:
    """Keep the flagged rows, without a copy if that is all of them."""
    return rows if is_chosen.all() else rows[is_chosen]
