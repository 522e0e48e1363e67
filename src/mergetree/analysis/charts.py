"""Choose the map that suits the data."""

from typing import Literal, NamedTuple

import numpy as np

from mergetree.analysis.grouping import Groups
from mergetree.clusters.auto.prepare import Preparation, Prepared
from mergetree.datasets.dataset import Dataset
from mergetree.maps.flat import Map, pca_map, sammon_of
from mergetree.maps.neighbours import map_of
from mergetree.plot.networks import tree_layout
from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph, Matrix
from mergetree.space.metrics import spatial_rows
from mergetree.space.numbers import read_floats
from mergetree.spanning.exact import exact_span

_SAMMON_ROWS = 50


class Chart(NamedTuple):
    """A place for each row, and the kind of map that it is."""

    kind: Literal["places", "columns", "components", "sammon", "neighbours", "tree"]
    map: Map
    loadings: Floats | None = None
    """For components, how far each column goes with each."""


def chart_of(dataset: Dataset, groups: Groups) -> Chart | None:
    """Take the data's own columns if they are few, and otherwise the neighbour map."""
    space, metric = groups.space, groups.tree.origin.metric
    rows = None if space is None else spatial_rows(space)
    if rows is not None and metric == "haversine":
        return Chart("places", Map(read_floats(dataset.data)[:, ::-1]))
    if rows is not None and rows.shape[1] == 2 and metric != "cosine":
        return Chart("columns", Map(rows))
    if rows is not None and rows.shape[1] <= 3:
        flat = pca_map(rows)
        return Chart("components", flat, flat.points.T @ rows)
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


def _prepared(groups: Groups, pool: Pool) -> Prepared | None:
    """Give the rows with their neighbours, from the clusters' search if that listed enough."""
    selection = groups.clustering.selection if groups.clustering else None
    if groups.space is None or isinstance(groups.space, Graph):
        return None
    if selection and not selection.rows.is_shape:
        return selection.rows
    rows = Preparation(groups.space, None, pool, exact_span, for_map=True).rows
    return rows if rows.places else None
