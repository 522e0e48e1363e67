"""A view: the judged rows under one way to measure them, with all that the judge reads of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mergetree.auto.adapting import steps_spread, tails_drawn_in, weighed, whitened
from mergetree.auto.sample import FLAT_AXES, Sample
from mergetree.neighbours.graph import (
    Links,
    NeighbourGraph,
    neighbour_count,
    rank_weights,
    rows_of,
    symmetric,
)
from mergetree.neighbours.places import diffused_places, principal_components
from mergetree.neighbours.prepare import LONG_LIST, MOST_JUDGED, Prepared, whole_lists
from mergetree.neighbours.thresholds import AXES, NEAR_COPY, least_size
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH
from mergetree.runtime.rowwise import by_parts, in_parts
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.points import make_points
from mergetree.spanning.graph import fill_lists_by_paths

_PROBES = 300
_MOST_ROWS_FOR_ALL_VIEWS, _MOST_COLUMNS_IF_LONG = 3000, 128
"""Each adapted view needs a search. A longer table gets only one, and if it is also wide, none."""
_LEAST_RECALL = 0.9
"""Lists that miss more have cut small groups in two, so the judge gets exact ones."""
_FURTHEST = 1e4
"""In median distances from the middle. A row further out would leave the rest no digits."""


class Context(NamedTuple):
    """What the judge is told of the rows as a whole."""

    dimension: float
    """How fast the number of neighbours grows with the distance (Levina and Bickel)."""
    rank: float
    """How many axes share the variance."""
    axes: float
    """The number of axes, up to one more than a shape has."""
    closure: float
    """The share of the walks of two steps that end at a neighbour of their start."""
    roughness: float
    """How unevenly the rows are spaced: about 2 at random, and 0 on a lattice."""
    is_graph: float
    """1 if the places come from a graph's edges alone."""


class View(NamedTuple):
    """The places have a mean square of 1, and all lengths are logarithms in their units."""

    points: Floats
    """Principal components, padded with zeros to whole lanes."""
    steps: Floats
    """For each row, the offset to a random neighbour."""
    blurred: Floats
    """Each place, averaged twice over the neighbours."""
    graph: Links
    lengths: Floats
    """Of each edge."""
    sparsity: Floats
    """The mean length of each row's links."""
    smoothed: Floats
    """The sparsity, averaged twice over the neighbours."""
    reach: Floats
    """The mean length of its first three links."""
    context: Context

    @property
    def n_axes(self) -> int:
        """The number of columns that are no padding."""
        return max(int(self.points[:_PROBES].any(axis=0).sum()), 1)

    @property
    def matrix(self) -> NeighbourGraph:
        """The graph, for SciPy."""
        return csr_array(tuple(self.graph), (len(self.points),) * 2)

    def close_links(self) -> Links:
        """Weigh the long links down still more, so that a piece stays on its side of a thin gap."""
        reach = np.maximum(self.reach[self.graph.sources], self.reach[self.graph.indices])
        return self.graph._replace(
            data=self.graph.data / (1 + np.exp(4 * (self.lengths - reach)) / 4)
        )


class Listed(NamedTuple):
    """The judged rows' places, if they have any, and their neighbours by ascending length."""

    points: Floats | None
    neighbours: Indices
    distances: Floats

    def thinned(self, is_kept: Flags) -> "Listed":
        """Drop the other rows, and close up the lists."""
        assert self.points is not None
        listed, distances = self.neighbours[is_kept], self.distances[is_kept]
        order = np.argsort(~is_kept[listed], axis=1, kind="stable")[:, :LONG_LIST]
        listed, distances = (
            np.take_along_axis(listed, order, 1),
            np.take_along_axis(distances, order, 1),
        )
        own = np.arange(len(listed))[:, None]
        neighbours = np.where(is_kept[listed], (is_kept.cumsum() - 1)[listed], own)
        return Listed(
            self.points[is_kept], neighbours, np.where(is_kept[listed], distances, np.inf)
        )


def views_of(
    rows: Prepared, sample: Sample, adapt: bool, pool: Pool, random: np.random.Generator
) -> list[tuple[Listed, View]]:
    """Give the rows as they are measured and, before that, any views that adapt to a table."""
    if sample.points is None:
        listed = Listed(None, *_lists_of_drawn(rows, sample.drawn))
        fill_lists_by_paths(listed.neighbours, listed.distances)
        return [(listed, view_of(listed, random, pool))]
    points = centred(sample.points, pool)
    searches = [partial(_as_measured, rows, sample, points)]
    is_long = len(points) > _MOST_ROWS_FOR_ALL_VIEWS
    if adapt and FLAT_AXES < points.shape[1] <= (_MOST_COLUMNS_IF_LONG if is_long else np.inf):
        tamed = tails_drawn_in(steps_spread(points, random))
        transforms = [weighed] if is_long else [weighed, whitened]
        searches = [partial(_adapted, transform, tamed) for transform in transforms] + searches
    generators = random.spawn(len(searches))

    def view(number: int) -> tuple[Listed, View]:
        listed = searches[number](pool)
        return listed, view_of(listed, generators[number], pool)

    return pool.map(view, range(len(searches)))


def _as_measured(rows: Prepared, sample: Sample, points: Floats, pool: Pool) -> Listed:
    points = principal_components(points, AXES)
    if sample.is_dithered:
        return _searched(points, pool)
    recall = rows.span.origin.recall
    misses_few = recall is None or recall >= _LEAST_RECALL
    if len(sample.drawn) == len(rows) and rows.has_long_lists and misses_few:
        neighbours, distances = _lists_of_drawn(rows, sample.drawn)
    else:
        assert not isinstance(rows.space, Graph)
        neighbours, distances = whole_lists(rows.space.take(sample.drawn), pool)
    return Listed(points, neighbours, distances**rows.power)


def _adapted(transform: Callable[[Floats], Floats], points: Floats, pool: Pool) -> Listed:
    return _searched(transform(points), pool)


def _searched(points: Floats, pool: Pool) -> Listed:
    space = make_points(points, "euclidean", None)
    return Listed(points, *whole_lists(space, pool))


def centred(points: Floats, pool: Pool) -> Floats:
    """Centre and scale the points, and pull in any that lie absurdly far out."""
    centre, (n, width) = np.median(points[:_PROBES], axis=0), points.shape
    sample = points[:: n // MOST_JUDGED + 1]
    sizes = np.empty(len(sample))
    by_parts(lambda part: np.abs(sample[part] - centre).max(axis=1), sizes, pool, width)
    unit = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    found = np.empty((n, width))

    def fill(part: slice) -> None:
        offsets = np.subtract(points[part], centre, out=found[part])
        offsets /= unit
        if max(offsets.max(), -offsets.min()) > _FURTHEST:
            offsets /= np.maximum(np.abs(offsets).max(axis=1) / _FURTHEST, 1)[:, None]

    in_parts(fill, n, pool, width)
    return found


def _lists_of_drawn(rows: Prepared, drawn: Indices) -> tuple[Indices, Floats]:
    number = np.zeros(len(rows), np.int32)
    number[drawn] = np.arange(len(drawn))
    neighbours, distances = rows.near.of(drawn)
    return number[neighbours], distances


def view_of(listed: Listed, random: np.random.Generator, pool: Pool) -> View:
    """Work out all that the judge reads."""
    points, neighbours, distances = listed
    n = len(neighbours)
    weights = rank_weights(neighbours, distances, np.ones(n), pool)
    distances = _positive_and_finite(distances)
    first_few = distances[:, : min(max(least_size(n) - 1, 1), 3)]
    # A small group lists rows across any gap, so links far beyond a row's first count for little.
    beyond = np.minimum(distances / (2 * first_few[:, -1:]), 1e9)
    weights /= 1 + beyond * beyond * beyond
    logs = np.log(distances)
    graph, lengths = _linked(neighbours, weights, logs, pool)
    edges = Links(graph.data, graph.indices, graph.indptr)
    is_graph = points is None
    if points is None:
        points = principal_components(diffused_places(graph, random), AXES)
    points = points / (np.sqrt(np.einsum("ij,ij->", points, points) / n) or 1)
    steps, unit = _random_steps(points, edges, lengths, random)
    totals = weights.sum(axis=1)
    means = np.einsum("ij,ij->i", weights, distances) / totals.clip(1e-300)
    sparsity = np.log(np.where(totals > 0, means, first_few[:, -1])) + unit
    smoothed = _smoothed(graph, np.column_stack([sparsity, points]), pool)
    return View(
        _padded(points),
        _padded(steps),
        _padded(smoothed[:, 1:]),
        edges,
        lengths + unit,
        sparsity,
        smoothed[:, 0].copy(),
        np.log(first_few.mean(axis=1)) + unit,
        _context(points, graph, logs[:, : neighbour_count(n)], is_graph),
    )


def _linked(
    neighbours: Indices, weights: Floats, values: Floats, pool: Pool
) -> tuple[NeighbourGraph, Floats]:
    """Give the graph, and each link's weighted mean value. Complex numbers sum both in one pass."""
    both = symmetric(neighbours, weights + 1j * (weights * values), pool)
    graph = csr_array((both.data.real.copy(), both.indices, both.indptr), both.shape)
    return graph, both.data.imag / graph.data


def _padded(points: Floats) -> Floats:
    n, width = points.shape
    if not width % WIDTH:
        return np.ascontiguousarray(points)
    padded = np.zeros((n, width + -width % WIDTH))
    padded[:, :width] = points
    return padded


def _smoothed(graph: NeighbourGraph, values: Floats, pool: Pool) -> Floats:
    def mean(given: Floats, part: slice) -> Floats:
        band = rows_of(graph, part)
        degrees = band.sum(axis=1)[:, None]
        return np.where(degrees > 0, band @ given / degrees.clip(1e-300), given[part])

    for _ in range(2):
        values = by_parts(partial(mean, values), np.empty_like(values), pool)
    return values


def _positive_and_finite(distances: Floats) -> Floats:
    """Fill a list's unused places with its last distance, and take near-copies as no nearer."""
    known = np.maximum.accumulate(np.where(distances < np.inf, distances, 0), axis=1)
    first = known[:, min(known.shape[1], 3) - 1]
    usual = np.median(first[first > 0]) if first.any() else known.max() or 1.0
    return np.maximum(known / usual, NEAR_COPY)


def _random_steps(
    points: Floats, graph: Links, lengths: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """Follow one of each row's links, drawn by weight. They also show the places' unit."""
    sums = np.append(0, graph.data.cumsum())
    linked = np.flatnonzero(np.diff(graph.indptr))
    low, high = graph.indptr[linked], graph.indptr[linked + 1]
    chosen = (np.searchsorted(sums, random.uniform(sums[low], sums[high])) - 1).clip(low, high - 1)
    ends = np.arange(len(points))
    ends[linked] = graph.indices[chosen]
    steps = points[ends] - points
    units = np.log(np.einsum("ij,ij->i", steps, steps)[linked] + 1e-60) / 2 - lengths[chosen]
    return steps, float(np.median(units)) if len(units) else 0.0


def _context(points: Floats, graph: NeighbourGraph, logs: Floats, is_graph: bool) -> Context:
    growth = (logs[:, -1:] - logs).sum(axis=1).mean() / max(logs.shape[1] - 1, 1)
    dimension = np.clip(1 / max(growth, 1e-3), 1, 50)
    variances = np.einsum("ij,ij->j", points, points)
    walks = np.zeros(2)
    _count_walks(graph.indptr, graph.indices, graph.data, np.full(len(points), -1), walks)
    return Context(
        float(dimension),
        float(max(variances.sum() ** 2 / ((variances**2).sum() or 1), 1)),
        float(min(points.shape[1], FLAT_AXES + 1)),
        float(walks[1] / (walks[0] or 1)),
        float(dimension * (logs[:, :4][:, -1] - logs[:, 0]).mean()),
        float(is_graph),
    )


@kernel
def _count_walks(
    starts: Indices, ends: Indices, weights: Floats, beside: Indices, walks: Floats
) -> None:
    """Weigh the walks of two steps from the first rows: all, and those that end beside them."""
    for row in range(min(len(beside), _PROBES)):
        for first in range(starts[row], starts[row + 1]):
            beside[ends[first]] = row
        for first in range(starts[row], starts[row + 1]):
            for second in range(starts[ends[first]], starts[ends[first] + 1]):
                weight = weights[first] * weights[second]
                walks[0] += weight
                walks[1] += weight * (beside[ends[second]] == row)
