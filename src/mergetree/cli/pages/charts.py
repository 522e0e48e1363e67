"""Choose the map that suits the data."""

from typing import NamedTuple

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.grouping import Groups
from mergetree.clusters.auto.prepare import Preparation, Prepared
from mergetree.maps.flat import pca_map, sammon_of
from mergetree.maps.neighbours import map_of
from mergetree.plot.networks import tree_layout
from mergetree.plot.style import plain
from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph, Matrix
from mergetree.space.metrics import spatial_rows
from mergetree.space.numbers import read_floats
from mergetree.spanning.exact import exact_span

_SAMMON_ROWS = 50


class Chart(NamedTuple):
    """A place for each row, what the map is, and its axes' titles if they mean anything."""

    places: Floats
    caption: str
    titles: tuple[str, ...] = ()
    shows_edges: bool = True


def chart_of(dataset: Dataset, groups: Groups) -> Chart | None:
    """Take the data's own two columns, or else the first map that keeps enough of them."""
    space, origin = groups.space, groups.tree.origin
    rows = None if space is None else spatial_rows(space)
    if rows is not None and origin.metric == "haversine":
        return Chart(read_floats(dataset.data)[:, ::-1], "The places.", ("longitude", "latitude"))
    if rows is not None and rows.shape[1] == 2 and origin.metric != "cosine":
        form = "log {}" if dataset.log_floors else "{}"
        titles = (
            plain(form.format(name), 40) + " (scaled)" * bool(origin.scaling)
            for name in dataset.columns
        )
        return Chart(rows, "The rows in their two columns.", tuple(titles))
    if rows is not None and rows.shape[1] <= 3:
        return _projection(rows, origin.column_names)
    if isinstance(space, Matrix) and len(space) <= _SAMMON_ROWS and np.isfinite(space.values).all():
        with Pool(1) as pool:
            flat = sammon_of(space, 2, pool)
        return Chart(
            flat.points,
            f"Sammon's map of the distances, with stress {flat.stress:.2g} (0 is faithful).",
        )
    if prepared := _prepared(groups):
        with Pool(None) as pool:
            points = map_of(prepared, pool).points
        caption = (
            "A map on which each row lies beside its nearest neighbours. The sizes of its islands, "
            "and the distances between them, mean little."
        )
        return Chart(points, caption, shows_edges=False)
    if groups.span is None:
        return None
    caption = (
        "The spanning tree with its true edge lengths. Only distances along the lines have a "
        "meaning."
    )
    return Chart(tree_layout(groups.span), caption)


def _prepared(groups: Groups) -> Prepared | None:
    """Give the rows with their neighbours, from the search for the clusters if that listed enough."""
    selection = groups.clustering.selection if groups.clustering else None
    if groups.space is None or isinstance(groups.space, Graph):
        return None
    if selection and not selection.rows.is_shape:
        return selection.rows
    with Pool(None) as pool:
        rows = Preparation(groups.space, None, pool, exact_span, for_map=True).rows
    return rows if rows.places else None


def _projection(rows: Floats, names: tuple[str, ...]) -> Chart:
    flat = pca_map(rows)
    assert flat.explained is not None
    caption = f"The first two principal components, which hold {flat.explained.sum():.0%} of the variance."
    titles = []
    for number, (scores, explained) in enumerate(
        zip(flat.points.T, flat.explained, strict=True), 1
    ):
        loadings = scores @ rows
        leading = np.argsort(-np.abs(loadings), kind="stable")[
            : 3 * bool(names and explained > 1e-9)
        ]
        follows = ", ".join(
            f"{'+' if loadings[k] > 0 else '-'}{plain(names[k], 18)}" for k in leading
        )
        titles.append(f"component {number} ({explained:.0%})" + (f"\n{follows}" if follows else ""))
    return Chart(flat.points, caption, tuple(titles))
