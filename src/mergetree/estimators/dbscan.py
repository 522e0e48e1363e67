"""DBSCAN, with scikit-learn's parameters."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import hstack, issparse
from sklearn.utils.validation import check_is_fitted

from mergetree.clusters.dbscan import Dbscan, Reached
from mergetree.errors import InputError
from mergetree.estimators.base import TreeEstimator
from mergetree.estimators.matrices import dense_distances, stored_distances
from mergetree.estimators.metrics import check_box, linear_map, own_metric, own_rows
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.choices import choose, positive, whole_number
from mergetree.runtime.compiling import kernel
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.norms import EARTH_RADIUS_KM
from mergetree.space.weights import check_weights


class DBSCAN(TreeEstimator):
    """DBSCAN, with the same clusters for any order of the rows, and the same memory at any eps.

    It takes the place of ``sklearn.cluster.DBSCAN``, and the parameters mean what they do there.
    Core rows and noise are the same. A *border* row, which is within ``eps`` of a core row without
    being one, joins its nearest core row, where scikit-learn takes the first that reaches it.

    Parameters
    ----------
    eps, min_samples
        A row is *core* if so many rows, itself included, lie within this distance of it.
    metric, metric_params, p
        Any of scikit-learn's metrics or ours, its parameters, and the power of ``"minkowski"``.
        ``"haversine"`` takes radians.
    algorithm, leaf_size, n_jobs
        Only the last, the number of threads, has an effect.
    box, device
        The lengths of a periodic box, and a GPU, as in ``spanning_tree``.

    Attributes
    ----------
    labels_, core_sample_indices_, components_
        As in scikit-learn, with clusters numbered in the order of their first core rows.
    tree_
        The hierarchy of the core rows at every ``eps``. It is built when it is first asked for.

    Examples
    --------
    >>> import mergetree as mt
    >>> model = mt.DBSCAN(eps=1.5, min_samples=3).fit([[0], [1], [2], [5], [8], [9], [10]])
    >>> model.labels_.tolist(), model.predict([[2.2], [4]]).tolist()
    ([0, 0, 0, -1, 1, 1, 1], [0, -1])
    >>> model.labels_at(3).tolist()
    [0, 0, 0, 0, 0, 0, 0]
    """

    def __init__(
        self,
        eps: float = 0.5,
        min_samples: int = 5,
        *,
        metric: Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        box: Any = None,
        device: Any = None,
    ) -> None:
        self.eps, self.min_samples = eps, min_samples
        self.metric, self.metric_params, self.p = metric, metric_params, p
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.box, self.device = box, device

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows. One with a whole weight counts exactly as that many copies do."""
        choose("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree", "brute"))
        whole_number("leaf_size", self.leaf_size, 1)
        whole_number("min_samples", self.min_samples, 1)
        check_box(self.box, self.metric)
        eps, given = self._own_distance(self.eps), self._checked(X, reset=True)
        n = np.shape(given)[0]
        self.weights_ = None if sample_weight is None else check_weights(sample_weight, n).copy()
        is_empty = _are_empty(given) if self.metric == "cosine" else np.zeros(n, np.bool_)
        self.has_empty_rows_ = bool(is_empty.any())
        if self.has_empty_rows_ and eps < 1:  # Each is at the distance 1 from all others.
            self.weights_ = ~is_empty * (1.0 if self.weights_ is None else self.weights_)
        self.linear_map_ = linear_map(given, self.metric, self._parameters)
        rows = self._own_rows(given if self.metric == "precomputed" else given.copy())
        self.__dict__.pop("tree_", None)
        self._search = self._search_of(rows)
        found = self._search.quickest(eps)
        self.labels_ = _numbered(found)
        self.core_sample_indices_ = cores = np.flatnonzero(found.is_core)
        if self.metric != "gower":
            self.components_ = given[cores] if issparse(given) else given.take(cores, axis=0)
        self._placer = self._placer_of(
            self._known(rows, is_own=True),
            self.labels_,
            self._search.space.origin,
            contamination=0.0,
            reach=np.full(n, eps),
            leaders=cores.copy() if len(cores) else None,
        )
        return self

    def labels_at(self, eps: float) -> Indices:
        """Give the labels for another ``eps``. The first call builds ``tree_``, and all read it."""
        check_is_fitted(self)
        return _numbered(self._search.at(self._own_distance(eps)))

    def _exact_tree(self) -> ClusterTree:
        return self._search.tree

    @cached_property
    def _search(self) -> Dbscan:
        """That of a model which was loaded."""
        if self.metric == "precomputed":
            raise InputError("A saved model does not hold the distances. Fit them again.")
        known = self._placer.known
        if self.metric == "gower":
            return Dbscan(known, self.min_samples, self.weights_, self.n_jobs, self.device)
        return self._search_of(known)

    def _search_of(self, rows: Any) -> Dbscan:
        with Pool(self.n_jobs, serial=callable(self.metric), device=self.device) as pool:
            space: Space
            if self.metric != "precomputed":
                space = make_space(rows, self._own_metric(), None, pool, self.box)
            elif issparse(rows):
                space = stored_distances(rows, pool)
            else:
                space = dense_distances(rows, pool)
        return Dbscan(space, self.min_samples, self.weights_, self.n_jobs, self.device)

    def _own_distance(self, eps: float) -> float:
        unit = EARTH_RADIUS_KM if self.metric == "haversine" else 1.0
        return positive("eps", 1e300 if eps == np.inf else eps) * unit

    @property
    def _parameters(self) -> dict[str, Any]:
        has_power = self.p is not None and self.metric == "minkowski"
        return ({"p": self.p} if has_power else {}) | (self.metric_params or {})

    def _own_metric(self) -> Metric:
        return own_metric(self.metric, self._parameters)

    def _own_rows(self, rows: Any) -> Any:
        rows = own_rows(rows, self.metric, self.linear_map_)
        if not getattr(self, "has_empty_rows_", False):
            return rows
        # A column of their own gives rows of zeros a direction, at right angles to all others.
        flags = _are_empty(rows)[:, None] * 1.0
        return hstack([rows, flags], "csr") if issparse(rows) else np.hstack([rows, flags])


def _are_empty(rows: Any) -> Flags:
    return np.asarray(abs(rows).sum(axis=1)).ravel() == 0


def _numbered(found: Reached) -> Indices:
    labels = np.empty(len(found.groups), np.intp)
    _number_by_first_core(
        found.groups, found.is_core, np.full(len(labels) + 1, -1, np.int32), labels
    )
    return labels


@kernel
def _number_by_first_core(
    groups: Indices, is_core: Flags, numbers: Indices, labels: Indices
) -> None:
    """The last of the numbers stays -1, for noise."""
    count = 0
    for row in range(len(groups)):
        if is_core[row] and numbers[groups[row]] < 0:
            numbers[groups[row]] = count
            count += 1
    for row in range(len(groups)):
        labels[row] = numbers[groups[row]]
