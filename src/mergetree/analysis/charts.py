"""Choose the map that suits the data."""

from typing import Literal, NamedTuple

import numpy as np

from mergetree.analysis.grouping import Groups
from mergetree.clusters.auto.prepare import Preparation, Prepared
from mergetree.datasets.dataset import Dataset
from mergetree.errors import InputError
from mergetree.maps.flat import Map, pca_map, sammon_of
from mergetree.maps.neighbours import map_of
from mergetree.plot.networks import tree_layout
from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph, Matrix
from mergetree.space.metrics import spatial_rows
from mergetree.space.numbers import read_floats
from mergetree.space.points import ANGLES
from mergetree.spanning.exact import exact_span

_SAMMON_ROWS = 50


class Chart(NamedTuple):
    """A place for each row, and the kind of map that it is."""

    kind: Literal["places", "columns", "components", "sammon", "neighbours", "tree"]
    map: Map
    loadings: Floats | None = None
    """For components, how far each column goes with each."""


def chart_of(dataset: Dataset, groups: Groups, kind: str | None) -> Chart | None:
    """Unless told, take the data's own columns if they are few, and else the neighbour map."""
    if kind:
        return _chart_of_kind(dataset, groups, kind)
    space, metric = groups.space, groups.tree.origin.metric
    rows = None if space is None else spatial_rows(space)
    if rows is not None and metric == "haversine":
        return Chart("places", Map(read_floats(dataset.data)[:, ::-1]))
    if rows is not None and rows.shape[1] == 2 and metric not in (*ANGLES, "braycurtis"):
        return Chart("columns", Map(rows))
    if rows is not None and rows.shape[1] <= 3:
        return _chart_of_kind(dataset, groups, "components")
    with Pool(None) as pool:
        if (
            isinstance(space, Matrix)
            and len(space) <= _SAMMON_ROWS
            and np.isfinite(space.values).all()
        ):
            return Chart("sammon", sammon_of(space, 2, pool))
        if prepared := _prepared(groups, pool):
            return Chart("neighbours", map_of(prepared, pool))
    return Chart("tree", Map(tree_layout(groups.span))) if groups.span else None


def _chart_of_kind(dataset: Dataset, groups: Groups, kind: str) -> Chart:
    dataset.rows_for("`map`")
    assert groups.space is not None
    with Pool(None) as pool:
        if kind == "sammon":
            return Chart("sammon", sammon_of(groups.space, 2, pool))
        if kind == "components" and (rows := spatial_rows(groups.space)) is not None:
            flat = pca_map(rows)
            return Chart("components", flat, flat.points.T @ rows)
        if kind == "neighbours" and (prepared := _prepared(groups, pool)):
            return Chart("neighbours", map_of(prepared, pool))
    needed = "columns of numbers" if kind == "components" else "all distances"
    raise InputError(f"`map={kind!r}` needs {needed}, which this input does not have.")


def _prepared(groups: Groups, pool: Pool) -> Prepared | None:
    """Give the rows with their neighbours, from the clusters' search if that listed enough."""
    selection = groups.clustering.selection if groups.clustering else None
    if groups.space is None or isinstance(groups.space, Graph):
        return None
    if selection and not selection.rows.is_shape:
        return selection.rows
    rows = Preparation(groups.space, None, pool, exact_span, for_map=True).rows
    return rows if rows.places else None
