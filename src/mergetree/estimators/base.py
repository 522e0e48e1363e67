"""What the estimators share: checked input, and labels for new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import NOISE
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.given import condensed_side
from mergetree.space.metrics import Metric
from mergetree.space.numbers import as_real, column_names, named_columns
from mergetree.space.sphere import refuse_swapped
from mergetree.spanning.queries import nearest_known


class TreeEstimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps its rows, which its tree does not, in order to place new ones."""

    metric: Metric
    n_jobs: int | None
    labels_: Indices
    tree_: ClusterTree
    _reach: Floats
    """For each row, how far from it a new row may be and still take its label."""

    def predict(self, X: Any) -> Indices:
        """Give each new row the label of its nearest known row, or -1 if that is too far.

        Under ``"precomputed"``, X holds the distances from each new row to the known ones.
        """
        check_is_fitted(self)
        metric, rows = self._own_metric(), self._checked(X, reset=False)
        with Pool(self.n_jobs, serial=callable(metric)) as pool:
            nearest, distances = nearest_known(
                self._rows, rows, metric, self.tree_.origin.scaling, pool
            )
        is_near = (distances <= self._reach[nearest]) & (distances < np.inf)
        return np.where(is_near, self.labels_[nearest], NOISE)

    def _own_metric(self) -> Metric:
        return self.metric

    def _remember(self, X: Any) -> Any:
        """Check the rows to fit, and keep a copy that the caller cannot change."""
        rows = self._checked(X, reset=True)
        if self.metric == "haversine":
            refuse_swapped(column_names(X))
        self._rows = None if self.metric == "precomputed" else rows.copy()
        return rows

    def _keep(self, tree: ClusterTree) -> None:
        """Keep the tree, with the names by which a certificate may ask for its columns."""
        names = tuple(getattr(self, "feature_names_in_", ())) if tree.origin.n_columns else ()
        self.tree_ = replace(tree, origin=replace(tree.origin, column_names=names))

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if self.metric == "precomputed" and reset and np.ndim(X) == 1:
            condensed_side(len(X))
            X = squareform(X)
        if hasattr(X, "columns"):
            for name, column in named_columns(
                X
            ):  # scikit-learn's error for a date names no column.
                if np.asarray(column).dtype.kind not in "biuf":
                    as_real(column, str(name))
        try:
            rows = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                ensure_all_finite=self.metric != "precomputed",
            )
        except ValueError as error:
            raise InputError(str(error)) from error
        return rows if issparse(rows) else np.asarray(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.metric == "precomputed"
        return tags
