"""Choose the map that suits the data."""

from typing import Literal, NamedTuple

import numpy as np

from mergetree.datasets.dataset import Source
from mergetree.datasets.places import map_columns
from mergetree.errors import InputError
from mergetree.maps.flat import Map, pca_map, sammon_of
from mergetree.maps.neighbours import map_of, prepared_for_a_map
from mergetree.methods.partition import Partition
from mergetree.neighbours.prepare import Prepared
from mergetree.plot.networks import tree_layout
from mergetree.runtime.arrays import Floats
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph, Matrix
from mergetree.space.metrics import spatial_rows
from mergetree.space.numbers import read_floats
from mergetree.space.periodic import Periodic
from mergetree.space.points import ANGLES
from mergetree.space.scaling import Scaling
from mergetree.space.sphere import LATITUDE
from mergetree.tables.values import read_columns

_SAMMON_ROWS = 50


class Chart(NamedTuple):
    """A place for each row, and the kind of map that it is."""

    kind: Literal["places", "columns", "components", "sammon", "neighbours", "tree"]
    map: Map
    loadings: Floats | None = None
    """For components, how far each column goes with each."""
    axes: tuple[str, ...] = ()
    stretch: float = 1.0
    """How many times longer a unit is upward than across."""


def geography_of(dataset: Source) -> Chart | None:
    """Place the rows by the table's latitude and longitude, or its eastings and northings."""
    if dataset.table is None:
        return None
    if (pair := map_columns(dataset.table.names)) is None:
        return None
    try:
        points = read_columns(dataset.table, pair)[dataset.used]
    except InputError:  # They were not measured, so they may hold anything.
        return None
    axes = tuple(dataset.table.names[column] for column in pair)
    if not np.isfinite(points).all():
        return None
    is_globe = LATITUDE.fullmatch(axes[1]) and np.abs(points[:, 1]).max() <= 90
    return _on_the_globe(points, axes) if is_globe else Chart("places", Map(points), axes=axes)


def _on_the_globe(degrees: Floats, axes: tuple[str, ...]) -> Chart:
    """Keep a region whole across the date line, and its shape true at its middle latitude."""
    longitudes, latitudes = degrees.T
    if np.ptp(longitudes % 360) < min(np.ptp(longitudes) - 1, 240):
        longitudes = longitudes % 360
    middle = np.radians((latitudes.min() + latitudes.max()) / 2)
    stretch = 1 / max(float(np.cos(middle)), 0.2)
    return Chart("places", Map(np.column_stack([longitudes, latitudes])), None, axes, stretch)


def chart_of(dataset: Source, partition: Partition, kind: str | None) -> Chart | None:
    """Unless told, take the data's own columns if they are few, and else the neighbour map."""
    if kind:
        return _chart_of_kind(dataset, partition, kind)
    space, metric = partition.space, partition.origin.metric
    rows = None if space is None else spatial_rows(space)
    if isinstance(space, Periodic) and len(dataset.columns) > 1:
        return Chart("columns", Map(space.rows[:, :2]), None, dataset.columns[:2])
    if rows is not None and metric == "haversine":
        return _on_the_globe(
            read_floats(dataset.rows_for("A map").data)[:, ::-1], ("longitude", "latitude")
        )
    if rows is not None and rows.shape[1] == 2 and metric not in (*ANGLES, "braycurtis"):
        return _of_two_columns(dataset, partition.origin.scaling)
    if rows is not None and rows.shape[1] <= 3:
        return _chart_of_kind(dataset, partition, "components")
    with Pool(partition.problem.options.jobs) as pool:
        if (
            isinstance(space, Matrix)
            and len(space) <= _SAMMON_ROWS
            and np.isfinite(space.values).all()
        ):
            return Chart("sammon", sammon_of(space, 2, pool))
        if prepared := _prepared(partition, pool):
            return Chart("neighbours", map_of(prepared, pool))
    return Chart("tree", Map(tree_layout(partition.span))) if partition.span else None


def _of_two_columns(dataset: Source, scaling: Scaling | None) -> Chart:
    places = None if dataset.recipe.log_floors else geography_of(dataset)
    if places and set(places.axes) == set(dataset.columns):
        return places
    floors = dataset.recipe.log_floors or (0, 0)
    axes = tuple(
        f"ln {name}" if floor else name for name, floor in zip(dataset.columns, floors, strict=True)
    )
    stretch = scaling.divisor[0] / scaling.divisor[1] if scaling else 1.0
    return Chart("columns", Map(read_floats(dataset.rows_for("A map").data)), None, axes, stretch)


def _chart_of_kind(dataset: Source, partition: Partition, kind: str) -> Chart:
    dataset.rows_for("`map`")
    assert partition.space is not None
    with Pool(partition.problem.options.jobs) as pool:
        if kind == "sammon":
            return Chart("sammon", sammon_of(partition.space, 2, pool))
        if kind == "components" and (rows := spatial_rows(partition.space)) is not None:
            flat = pca_map(rows)
            return Chart("components", flat, flat.points.T @ rows)
        if kind == "neighbours" and (prepared := _prepared(partition, pool)):
            return Chart("neighbours", map_of(prepared, pool))
    needed = "columns of numbers" if kind == "components" else "all distances"
    raise InputError(f"`map={kind!r}` needs {needed}, which this input does not have.")


def _prepared(partition: Partition, pool: Pool) -> Prepared | None:
    """Give the rows with their neighbours, from the clusters' search if that listed enough."""
    if partition.space is None or isinstance(partition.space, Graph):
        return None
    rows = partition.rows
    if rows is None or not rows.has_long_lists:
        rows = prepared_for_a_map(partition.space, partition.problem.options.exact, pool)
    return rows if rows.places else None
