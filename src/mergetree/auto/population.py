"""All rows, as the review and the clusters' borders see them."""

from dataclasses import dataclass, replace

import numpy as np

from mergetree.auto.proposals import round_clouds
from mergetree.auto.sample import FLAT_AXES, Sample
from mergetree.auto.views import Context, Listed, View, centred
from mergetree.hierarchy.cuts import NOISE
from mergetree.neighbours.graph import Links
from mergetree.neighbours.places import principal_components
from mergetree.neighbours.prepare import Prepared
from mergetree.neighbours.thresholds import AXES, NEAR_COPY
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.rowwise import by_parts, in_parts
from mergetree.runtime.threads import Pool
from mergetree.spanning.queries import Index

_MOST_COLUMNS = 256
"""Wider rows are reviewed on their principal components."""
_LINKS, _RANK, _STEPPED = 10, 4, 1000
_ROUND = 0.7


@dataclass(frozen=True)
class Population:
    """The draws where all rows were drawn, and otherwise all prepared rows."""

    points: Floats
    """As they are measured."""
    adapted: Floats
    """As the first view has them. Borders are drawn in these."""
    graph: Links
    sparsity: Floats
    """The logarithm of each row's distance to its fourth neighbour."""
    shuffled: Indices
    """The rows in a random order."""
    draws: Indices
    """For each row, the draw that stands for it in the first look."""
    context: Context
    roundness: float
    """How alike the steps between neighbours are in all directions, as they are measured."""
    clouds: Indices | None = None
    """If the rows are round clouds in many columns, the cloud of each."""

    def __len__(self) -> int:
        return len(self.points)

    def steps(self, rows: Indices) -> Floats:
        """Follow one link of each row. One without links stays where it is."""
        first, degrees = (
            self.graph.indptr[rows],
            self.graph.indptr[rows + 1] - self.graph.indptr[rows],
        )
        edges = (first + rows % np.maximum(degrees, 1)) * (degrees > 0)
        return (
            self.points[np.where(degrees > 0, self.graph.indices[edges], rows)] - self.points[rows]
        )

    def with_clouds(self, pool: Pool) -> "Population":
        """Look for round clouds. Among those, no view is better than the rows as they are."""
        may_be_round = self.points.shape[1] > FLAT_AXES and self.roundness > _ROUND
        clouds = round_clouds(self.points, self.shuffled, pool) if may_be_round else None
        return self if clouds is None else replace(self, clouds=clouds, adapted=self.points)


def population_of_draws(
    points: Floats | None, views: list[View], graph: Links, listed: Listed, pool: Pool
) -> Population:
    """Take the draws themselves. The last view, and the lists, are of the rows as measured."""
    if points is None or points.shape[1] > _MOST_COLUMNS:
        points = _unpadded(views[-1])
    else:
        points = centred(points, pool)
    rows = np.arange(len(points))
    return Population(
        points=points,
        adapted=_unpadded(views[0]) if len(views) > 1 else points,
        graph=graph,
        sparsity=_sparsity(listed.distances[:, :_RANK][:, -1]),
        shuffled=rows,
        draws=rows,
        context=views[-1].context,
        roundness=_roundness(points, listed.neighbours, rows),
    )


def _unpadded(view: View) -> Floats:
    return np.ascontiguousarray(view.points[:, : view.n_axes])


def _roundness(points: Floats, neighbours: Indices, shuffled: Indices) -> float:
    """It is 1 in a round cloud, and near 0 along a surface."""
    rows = shuffled[:_STEPPED]
    steps = points[neighbours[rows, :_RANK][:, -1]] - points[rows]
    few, many = sorted(steps.shape)
    values = np.linalg.eigvalsh(steps.T @ steps)[-few:]
    return float(np.median(values) / (values.mean() or 1) / (1 - few / many / 3))


def population_of_rows(
    rows: Prepared, sample: Sample, context: Context, random: np.random.Generator, pool: Pool
) -> Population:
    """Take all rows, with the neighbours that the search listed."""
    assert rows.places is not None
    points, n = centred(rows.places.points, pool), len(rows)
    if points.shape[1] > _MOST_COLUMNS:
        points = principal_components(points, AXES)
    neighbours = rows.near.rows_of_all(_LINKS, pool)
    length = neighbours.shape[1]
    by_rank = np.arange(1, length + 1) ** -0.5
    weights = by_parts(lambda _: by_rank, np.empty((n, length)), pool).ravel()
    graph = Links(weights, neighbours.ravel(), np.arange(n + 1, dtype=np.int32) * length)
    shuffled, draws = pool.both(
        lambda: random.permutation(n),
        lambda: _standing_for(points, neighbours, sample.drawn, pool),
        n,
    )
    return Population(
        points=points,
        adapted=points,
        graph=graph,
        sparsity=rows.power * _sparsity(rows.near.distances_at(_RANK, pool)),
        shuffled=shuffled,
        draws=draws,
        context=context,
        roundness=_roundness(points, neighbours, shuffled),
    )


def _sparsity(distances: Floats) -> Floats:
    sample = distances[:: len(distances) // _STEPPED + 1]
    sample = sample[(sample > 0) & (sample < np.inf)]
    usual = np.median(sample) if len(sample) else 1.0
    return np.log(np.where(distances < np.inf, distances / usual, 1).clip(NEAR_COPY))


def _standing_for(points: Floats, neighbours: Indices, drawn: Indices, pool: Pool) -> Indices:
    """Pass each draw on along the lists. Only the rows that none reaches need a search."""
    draws = np.full(len(points), NOISE, np.int32)
    draws[drawn] = np.arange(len(drawn))
    waiting, before = np.flatnonzero(draws == NOISE), 0
    while len(waiting) != before:
        draws[waiting] = found = _passed_on(neighbours, draws, waiting, pool)
        waiting, before = waiting[found == NOISE], len(waiting)
    if len(waiting):
        index = Index(points[drawn], "euclidean", pool)
        draws[waiting] = index.nearest(points[waiting], 1, pool).rows[:, 0]
    return draws


def _passed_on(neighbours: Indices, draws: Indices, waiting: Indices, pool: Pool) -> Indices:
    """Give each waiting row the draw of its nearest neighbour that has one."""
    found = np.empty(len(waiting), np.int32)
    in_parts(
        lambda part: _look(neighbours, draws, waiting[part], found[part]), len(found), pool, 16
    )
    return found


@kernel
def _look(neighbours: Indices, draws: Indices, waiting: Indices, found: Indices) -> None:
    for place in range(len(waiting)):
        found[place] = NOISE
        for other in neighbours[waiting[place]]:
            if draws[other] != NOISE:
                found[place] = draws[other]
                break
