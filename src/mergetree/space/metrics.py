"""From the caller's data and options to a space."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Floats, Indices, frozen_view
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.space.abundances import Abundances, make_abundances
from mergetree.space.bits import Bits, NotBitsError, make_bits
from mergetree.space.borrowed import Borrowed
from mergetree.space.filling import without_missing
from mergetree.space.given import Graph, Matrix, looks_like_distances, make_given
from mergetree.space.mixed import Mixed, make_mixed
from mergetree.space.numbers import as_table, check_finite, check_shape, is_sparse, read_numbers
from mergetree.space.origin import Origin
from mergetree.space.periodic import Periodic, make_periodic
from mergetree.space.points import ANGLES, CORRELATIONS, FOLDS, Points, make_points
from mergetree.space.scaling import scale_columns, scale_method
from mergetree.space.sparse import SparseRows, make_sparse_rows

Metric: TypeAlias = str | Callable[[Any, Any], float]
METRICS = (
    *FOLDS,
    *ANGLES,
    "braycurtis",
    "gower",
    "haversine",
    "jaccard",
    "tanimoto",
    "hamming",
    "precomputed",
)
SCALABLE = (*FOLDS, *ANGLES, "callable")


@dataclass(frozen=True)
class Pairwise:
    """A metric that measures all pairs between two arrays of rows in one call."""

    between: Callable[[Array, Array], Floats]

    def __call__(self, one: Array, other: Array) -> float:
        return float(self.between(one[None], other[None])[0, 0])


@dataclass(frozen=True)
class Objects:
    """Anything at all, and the caller's function that measures two of them."""

    items: Sequence[Any]
    distance: Callable[[Any, Any], float]
    origin: Origin

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: Indices) -> "Objects":
        """Keep only these items."""
        return replace(self, items=[self.items[row] for row in rows])


Space: TypeAlias = (
    Points | Periodic | Borrowed | Bits | SparseRows | Mixed | Abundances | Objects | Matrix | Graph
)


def metric_name(metric: Metric) -> str:
    """Check the metric, and return the one name that it goes by."""
    name = "callable" if callable(metric) else choose("metric", metric, METRICS)
    return "jaccard" if name == "tanimoto" else name


def check_scalable(metric: str) -> None:
    """Refuse a metric for which scaling means nothing."""
    if metric not in SCALABLE:
        raise InputError(f"The metric {metric!r} cannot be scaled. Leave out scale.")


def make_space(data: Any, metric: Metric, scale: str | None, pool: Pool, box: Any = None) -> Space:
    """Check the data and the options, and wrap them for an engine."""
    name, method = metric_name(metric), scale_method(scale)
    if pool.device is not None:
        _check_device(data, name, box)
    if box is not None:
        if method:
            raise InputError("`box` is in the columns' own units, so it does not go with `scale`.")
        return make_periodic(data, name, box)
    if method:
        check_scalable(name)
    if name == "precomputed":
        return make_given(data, pool)
    if name == "gower":
        return make_mixed(data)
    if name == "jaccard" or (name == "hamming" and is_sparse(data)):
        return make_bits(data, name)
    if is_sparse(data):
        if method or name in (*CORRELATIONS, "braycurtis", "haversine", "callable"):
            option = "scale" if method else f"The metric {name!r}"
            raise InputError(f"{option} needs dense rows. Pass X.toarray() if it fits in memory.")
        return make_sparse_rows(data, name)
    if callable(metric):
        return _make_objects(data, metric, method)
    if name == "braycurtis":
        return make_abundances(data)
    if name == "hamming":
        with suppress(NotBitsError):
            return make_bits(data, name)
    points = make_points(data, name, method)
    if len(points) == points.origin.n_columns > 3 and type(data) is not dict:
        _warn_of_distances(as_table(data), name)
    return points


def _check_device(data: Any, metric: str, box: Any) -> None:
    is_product = metric in ("euclidean", "cosine", *CORRELATIONS)
    if not is_product or is_sparse(data) or box is not None:
        given = (
            f"the metric {metric}"
            if not is_product
            else "sparse rows"
            if box is None
            else "a `box`"
        )
        raise InputError(
            "A device serves dense rows under Euclidean, cosine or a correlation distance, and not "
            f"{given}. Leave out `device`."
        )


def make_filled_space(
    data: Any, metric: Metric, scale: str | None, pool: Pool
) -> tuple[Space, Flags | None]:
    """Make a space of rows that may have gaps, and flag those cells."""
    data, gaps = without_missing(data, metric_name(metric))
    space = make_space(data, metric, scale, pool)
    if isinstance(space, Mixed) and np.isnan(space.rows).any():
        gaps = np.isnan(space.rows)
    if gaps is None:
        return space, None
    origin = replace(space.origin, partial_rows=int(gaps.any(axis=1).sum()))
    return replace(space, origin=origin), gaps


def _warn_of_distances(values: Array, metric: str) -> None:
    if looks_like_distances(values) and 2 * (values[0] > 0).sum() > len(values):
        warnings.warn(
            f"This looks like a matrix of distances, but its rows are measured as points, by "
            f"{metric} distance. To use it as it is, give `metric='precomputed'`.",
            stacklevel=4,
        )


def spatial_rows(space: Space) -> Floats | None:
    """Give the rows as places, after scaling and on the unit sphere for angles, if they are."""
    return space.rows if isinstance(space, Points) and space.is_spatial else None


def _make_objects(data: Any, distance: Callable[[Any, Any], float], scale: str | None) -> Objects:
    if scale:
        rows, scaling = scale_columns(read_numbers(data, may_shift=True), scale)
        origin = Origin("exact", "callable", 1, scaling, rows.shape[1])
        return Objects(list(frozen_view(rows)), distance, origin)
    origin = Origin(metric="callable")
    try:
        rows = as_table(data)
    except InputError:  # Strings, sets or rows of unequal length are for the function to judge.
        items = list(np.asarray(data) if hasattr(data, "shape") else data)
        check_shape((len(items),))
        return Objects(items, distance, origin)
    check_finite(rows)
    return Objects(list(frozen_view(rows)), distance, replace(origin, n_columns=rows.shape[1]))
