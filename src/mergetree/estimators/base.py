"""What the estimators share: checked input, new rows, and saving."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mergetree.errors import InputError
from mergetree.hierarchy.archive import packed, unpacked
from mergetree.hierarchy.tree import ClusterTree, with_origin
from mergetree.placing.archive import read_placer, write_model
from mergetree.placing.placer import Placement, Placer, own_neighbours
from mergetree.runtime.archives import Contents
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.frames import collected, named_columns
from mergetree.space.given import condensed_side
from mergetree.space.metrics import Metric
from mergetree.space.mixed import make_mixed
from mergetree.space.numbers import as_real, column_names
from mergetree.space.origin import Origin
from mergetree.space.sphere import refuse_swapped


class TreeEstimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps its rows, which its tree does not, in order to place new ones."""

    metric: Metric
    n_jobs: int | None
    device: Any
    labels_: Indices
    _placer: Placer

    @cached_property
    def tree_(self) -> ClusterTree:
        """The exact hierarchy. Where the fit needed none, it is built when first asked for."""
        check_is_fitted(self)
        return self._exact_tree()

    def _exact_tree(self) -> ClusterTree:
        raise NotImplementedError

    def __dir__(self) -> list[str]:
        # Notebooks read every attribute that is listed.
        return [name for name in super().__dir__() if name != "tree_" or name in vars(self)]

    def predict(self, X: Any) -> Indices:
        """Give each new row a cluster, or -1 if it fits none. A fitted row gets its own label.

        Under ``"precomputed"``, X holds the distances from each new row to the fitted ones.
        """
        with self._pool() as pool:
            return self._placer.predict(self._own_rows(self._checked(X, reset=False)), pool)

    def predict_proba(self, X: Any) -> Floats:
        """Give each row's membership in each cluster.

        The largest is in the cluster that ``predict`` gives. They add up to 1, but to under a half
        for a row that fits no cluster.
        """
        with self._pool() as pool:
            return self._placer.memberships(self._place(X, pool), pool).table()

    def score_samples(self, X: Any) -> Floats:
        """Say how ordinary each row is: minus its mean distance to its nearest fitted rows."""
        with self._pool() as pool:
            return -self._place(X, pool).remoteness

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the fitted model for ``mergetree.load``. The file holds the fitted rows."""
        check_is_fitted(self)
        if callable(self.metric):
            raise InputError(
                "A function cannot be saved, so a model with one as its metric cannot."
            )
        fitted = {n: v for n, v in vars(self).items() if n.endswith("_") and n != "tree_"}
        numbers = {
            n: v for n, v in fitted.items() if isinstance(v, np.ndarray) and v.dtype.kind != "O"
        }
        header, arrays = packed(self.tree_.nodes, self.tree_.origin)
        header |= {
            "model": type(self).__name__,
            # The machine that opens it may have no such device.
            "parameters": {n: v for n, v in self.get_params().items() if n != "device"},
            "attributes": {name: value for name, value in fitted.items() if name not in numbers},
        }
        write_model(path, self._placer, header, arrays | numbers)

    @classmethod
    def from_saved(cls, contents: Contents) -> Self:
        """Put a saved model together."""
        header, arrays = contents
        model = cls(**header["parameters"])
        fitted = header["attributes"] | arrays
        model.__dict__.update({name: value for name, value in fitted.items() if name.endswith("_")})
        if "feature_names_in_" in fitted:
            model.feature_names_in_ = np.array([*map(str, fitted["feature_names_in_"])], object)
        model.tree_ = ClusterTree(*unpacked(contents), _is_sound=True)
        model._placer = replace(read_placer(contents, model._own_metric()), n_jobs=model.n_jobs)
        labels = arrays["labels_"]
        is_named = header["metric"] in (None, model._own_metric()) and isinstance(model.metric, str)
        is_whole = is_named and labels.dtype.kind == "i"
        if not is_whole or labels.max() != model._placer.labels.max():
            raise InputError("its parts do not fit together")
        return model

    def measured(self, X: Any, chosen: Flags) -> tuple[Any, Metric]:
        """Give some of these rows as they are measured, with the metric."""
        rows = self._checked(X, reset=False)
        if self.metric == "gower":
            return rows, self.metric
        return self._placer.measurable(self._own_rows(rows[chosen])), self._own_metric()

    def _own_rows(self, rows: Any) -> Any:
        return rows

    def table_placer(self) -> Placer:
        """Give what places the rows of a table."""
        # Those with a linear map are scikit-learn's twins, and convert some rows as it does.
        is_converted = hasattr(self, "linear_map_") and (
            self.linear_map_ is not None or self.metric in ("haversine", "jaccard", "matching")
        )
        if is_converted or self.metric in ("precomputed", "gower") or callable(self._placer.metric):
            raise InputError(
                f"With the metric {self.metric!r}, call this model's predict in Python."
            )
        return self._placer

    def _pool(self) -> Pool:
        check_is_fitted(self)
        return Pool(self.n_jobs, serial=callable(self.metric), device=self.device)

    def _place(self, X: Any, pool: Pool) -> Placement:
        return self._placer.place(self._own_rows(self._checked(X, reset=False)), pool)

    def _own_metric(self) -> Metric:
        return self.metric

    def _keep(self, tree: ClusterTree, placer: Placer) -> None:
        """Keep the tree, with the names of its columns, and what places new rows."""
        names = tuple(getattr(self, "feature_names_in_", ())) if tree.origin.n_columns else ()
        self.tree_ = with_origin(tree, column_names=names)
        self._placer = replace(placer, labels=placer.labels.copy(), n_jobs=self.n_jobs)

    def _known(self, rows: Any, *, is_own: bool = False) -> Any:
        """Give the rows as a placer holds them. They must not change with the caller's array."""
        if self.metric == "precomputed":
            return own_neighbours(rows)
        return make_mixed(rows) if self.metric == "gower" else rows if is_own else rows.copy()

    def _placer_of(self, known: Any, labels: Indices, origin: Origin, **rule: Any) -> Placer:
        rule |= {"n_jobs": self.n_jobs, "box": origin.box or None}
        return Placer(known, labels.copy(), self._own_metric(), origin.scaling, **rule)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        X = collected(X)
        if self.metric == "haversine":
            refuse_swapped(column_names(X))
        if self.metric == "precomputed" and reset and np.ndim(X) == 1:
            condensed_side(len(X))
            X = squareform(X)
        if self.metric != "gower":
            X = as_real(X) if np.ma.is_masked(X) else X
            # scikit-learn's error for a date names no column.
            if hasattr(X, "columns"):
                for name, column in named_columns(X):
                    if np.asarray(column).dtype.kind not in "biuf":
                        as_real(column, str(name))
        try:
            if self.metric == "gower":
                return validate_data(self, X, reset=reset, skip_check_array=True)
            allows_nan = self.__sklearn_tags__().input_tags.allow_nan
            is_finite = self.metric != "precomputed" and not allows_nan
            rows = validate_data(
                self, X, reset=reset, accept_sparse="csr", ensure_all_finite=is_finite
            )
        except ValueError as error:
            raise InputError(str(error)) from error
        return rows if issparse(rows) else np.asarray(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.metric == "precomputed"
        return tags
