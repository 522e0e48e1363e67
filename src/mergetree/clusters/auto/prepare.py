"""Stage one: the distinct rows in a canonical order, with their tree, neighbours and places.

Later stages see only this, so nothing in them hangs on the order of rows or columns, on copies, or
on whether the rows came as coordinates or as distances.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.blending import MOST_CATEGORIES, blended
from mergetree.clusters.auto.places import Places, intrinsic_dimension, is_shape, landmark_places
from mergetree.hierarchy.tree import ClusterTree, cluster_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.mixed import Mixed
from mergetree.space.norms import EARTH_RADIUS_KM
from mergetree.space.numbers import canonical_order
from mergetree.space.order import content_order
from mergetree.space.points import ANGLES, Points, make_points
from mergetree.space.rounding import narrowed, unrounded
from mergetree.spanning.exact import Spanner
from mergetree.spanning.neighbours import Neighbours, span_with_neighbours
from mergetree.spanning.tree import SpanningTree
from mergetree.spanning.union_find import components

_SHORT_LIST, _LONG_LIST, _LONGEST_LIST = 6, thresholds.NEIGHBOURS + 3, 200
_SAMPLE = 10_000


def least_size(n: int) -> int:
    """Choose the fewest rows that make a cluster."""
    return min(2 + n // 16, thresholds.LEAST_SIZE, n)


@dataclass(frozen=True)
class Prepared:
    """The rows as the choice of clusters sees them."""

    space: Space
    span: SpanningTree
    near: Neighbours
    places: Places | None
    of_row: Indices
    """For each row of the input, the one here that stands for it."""
    copies: Indices
    """How many rows of the input each one stands for."""
    is_grid: bool = False
    """Whether the values are so few that rows repeat by chance, and their counts are evidence."""
    is_shape: bool = False
    """Whether the rows have so few dimensions that the tree must judge them."""

    def __len__(self) -> int:
        return len(self.copies)

    @cached_property
    def counts(self) -> Floats:
        """How much each row weighs."""
        return self.copies.astype(float) if self.is_grid else np.ones(len(self))

    @cached_property
    def tree(self) -> ClusterTree:
        """The hierarchy of these rows."""
        return cluster_tree(self.span)

    @property
    def power(self) -> float:
        """What turns the distances into lengths."""
        return self.places.power if self.places else 1.0

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension."""
        return intrinsic_dimension(self.sampled_distances**self.power)

    @property
    def capped_dimension(self) -> float:
        """Turns ratios of lengths into falls in density. Uncapped, a slight ratio is vast."""
        return min(self.dimension, 4)

    @cached_property
    def sampled_distances(self) -> Floats:
        """The distances to the neighbours of an even sample of the rows."""
        return self.near.of(np.arange(0, len(self), len(self) // _SAMPLE + 1))[1]


def are_sure(distances: Floats) -> Flags:
    """Flag the listed rows that are nearer than all unlisted ones, beyond rounding."""
    return distances * (1 + thresholds.TIE) < distances[:, -1:]


class Preparation:
    """The steps, each of which searches again only if it changed the rows."""

    rows: Prepared

    def __init__(
        self, space: Space, min_samples: int | None, pool: Pool, spanner: Spanner, *, for_map: bool
    ) -> None:
        self.min_samples, self.pool, self.spanner = min_samples, pool, spanner
        if isinstance(space, Mixed) and space.are("category", "flag").sum() <= MOST_CATEGORIES:
            points, speakers = blended(space)
            rows = Preparation(points, min_samples, pool, spanner, for_map=for_map).rows
            self.rows = replace(rows, of_row=rows.of_row[speakers])
            self.span = spanner(space, self._min_samples(space), pool, None)
            return
        if isinstance(space, Points):
            require_memory(space.rows.nbytes, f"Clustering {len(space):,} rows")
        is_small = isinstance(space, Graph) or 0 < space.origin.n_columns <= 3
        self.length = _SHORT_LIST if is_small and not for_map else _LONG_LIST
        self.span, near = self._search(space)
        rows = self._without_copies(_in_canonical_order(space, self.span, near, pool))
        rows = self._without_rounding(replace(rows, is_grid=_is_grid(rows)))
        # The tree cannot weigh counts, so it takes only data in which those say little.
        has_few_copies = rows.counts.mean() < 1.5
        is_plain = rows.places is None or (has_few_copies and is_shape(rows.places.points))
        if is_plain and not for_map:
            self.rows = replace(self._without_ties(rows), is_shape=True)
        else:
            self.rows = self._with_whole_lists(rows)

    def _min_samples(self, space: Space) -> int:
        # In a graph, many rows have too few edges for a core distance.
        usual = 1 if isinstance(space, Graph) else max(least_size(len(space)) - 1, 1)
        return usual if self.min_samples is None else min(self.min_samples, len(space))

    def _search(self, space: Space) -> tuple[SpanningTree, Neighbours]:
        min_samples = self._min_samples(space)
        return span_with_neighbours(space, min_samples, self.length, self.pool, self.spanner)

    def _searched(self, rows: Prepared, space: Space) -> Prepared:
        span, near = self._search(space)
        places = _own_places(space) or rows.places
        return replace(rows, space=space, span=span, near=near, places=places)

    def _without_copies(self, rows: Prepared) -> Prepared:
        """Keep one of each set of rows that differ by far less than neighbours do."""
        if rows.places is None or isinstance(rows.space, Graph):
            return rows
        pairs = _pairs_of_copies(rows)
        if not len(pairs):
            return rows
        first = components(pairs, len(rows))
        copies = np.bincount(first, minlength=len(rows))
        kept = np.flatnonzero(copies)
        # Among very many rows, a few pairs change nothing that would repay a second search.
        keeps_nearly_all = len(kept) > max(0.99 * len(rows), _SAMPLE)
        is_rare = keeps_nearly_all and copies.max() < thresholds.LEAST_SIZE
        if is_rare and not len(rows.near.equal_pairs()):
            return rows
        number = (np.cumsum(copies > 0) - 1)[first]
        places = rows.places._replace(points=rows.places.points[kept])
        rows = replace(rows, places=places, of_row=number[rows.of_row], copies=copies[kept])
        return self._searched(rows, rows.space.take(kept))

    def _without_rounding(self, rows: Prepared) -> Prepared:
        """Spread the columns whose steps are wide enough to part a row from its neighbours."""
        if not isinstance(rows.space, Points) or not rows.space.is_spatial:
            return rows
        if rows.space.rows.shape[1] > 3 and rows.space.columns is None:
            narrow = narrowed(rows.space, _spacing(rows, -1) / 2)
            return rows if narrow is rows.space else self._searched(rows, narrow)
        counts, points = rows.counts.astype(np.intp), rows.space
        if rows.is_grid:
            points = points.take(np.arange(len(rows)).repeat(counts))
        smooth = unrounded(points, _spacing(rows, 0) / 2, np.random.default_rng(0))
        if smooth is points:
            return rows
        copies = np.ones(len(points), np.intp) if rows.is_grid else rows.copies
        rows = replace(rows, of_row=(counts.cumsum() - counts)[rows.of_row], copies=copies)
        rows = self._searched(rows, smooth)
        return self._without_copies(rows) if rows.is_grid else rows

    def _without_ties(self, rows: Prepared) -> Prepared:
        """Let a seeded jitter decide among tied edges, where threads and rounding would."""
        distances = rows.sampled_distances[:, :_SHORT_LIST]
        nearer, further = distances[:, :-1], distances[:, 1:]
        is_tied = (further <= nearer * (1 + thresholds.TIE)) & (further < np.inf)
        if rows.places is None or is_tied.any(axis=1).mean() < 0.01:
            return rows
        points, random = rows.places.points, np.random.default_rng(0)
        # Steps toward other rows, unlike random directions, do not depend on the axes.
        steps = points[random.permutation(len(points))] - points
        size = thresholds.NEAR_COPY * _spacing(rows, 0) / (np.abs(steps).max() or 1)
        points = points + steps * size * random.random((len(points), 1))
        if isinstance(rows.space, Points) and rows.space.is_spatial:
            return self._searched(rows, rows.space.moved(points))
        return self._searched(rows, make_points(points, "euclidean", None))

    def _with_whole_lists(self, rows: Prepared) -> Prepared:
        """List more neighbours until few rows lose many of theirs to a tie at the list's end."""
        while self.length < min(_LONGEST_LIST, len(rows)):
            listed, distances = rows.near.of(np.arange(0, len(rows), len(rows) // _SAMPLE + 1))
            sure = (rows.counts[listed] * are_sure(distances)).sum(axis=1)
            if self.length >= _LONG_LIST and (2 * sure < thresholds.NEIGHBOURS).mean() < 0.1:
                break
            self.length *= 3
            rows = self._searched(rows, rows.space)
        return rows


def _own_places(space: Space) -> Places | None:
    points = spatial_rows(space)
    if points is None:
        return None
    if space.origin.metric in ANGLES:
        return Places(points, 0.5, 0.5)
    return Places(points, 1, EARTH_RADIUS_KM if space.origin.metric == "haversine" else 1)


def _in_canonical_order(space: Space, span: SpanningTree, near: Neighbours, pool: Pool) -> Prepared:
    """Order the rows from the centre outward. Without places, the densest come first."""
    n, places = len(space), _own_places(space)
    if places:
        order = _from_the_centre(places.points)
    else:
        distances, order = near.of(np.arange(n))[1], content_order(space)
        reach = np.where(distances < np.inf, distances / distances.shape[1], 0).sum(axis=1)
        order = order[np.argsort(reach[order], kind="stable")]
        places = None if isinstance(space, Graph) else landmark_places(space, order, pool)
        order = order[_from_the_centre(places.points[order])] if places else order
    number = np.empty(n, np.intp)
    number[order] = np.arange(n)
    space = space.take(order)
    places = _own_places(space) or (places and places._replace(points=places.points[order]))
    edges, core_distances = number.take(span.edges), span.core_distances.take(order)
    span = SpanningTree(edges, span.weights, core_distances, span.origin, _is_sound=True)
    near = near.renumbered(order, number)
    return Prepared(space, span, near, places, number, np.ones(n, np.intp))


def _from_the_centre(points: Floats) -> Indices:
    """Sort by the distance from the mean, and exact ties by their content."""
    squares = _squares_to_mean(points, points)
    if len(points) < _SAMPLE and squares.any():
        # The mean of a few rounded rows is a simple fraction, to which many of them would tie.
        weights = np.sqrt(squares / squares.max())
        squares = _squares_to_mean(points, points * (weights / np.sort(weights).mean())[:, None])
    order = ascending(squares)
    is_tied = np.diff(squares.take(order), prepend=-1) == 0
    tied = np.flatnonzero(is_tied | np.roll(is_tied, -1))
    if len(tied):
        rows = order[tied]
        order[tied] = rows[canonical_order(np.column_stack([squares[rows], points[rows]]))]
    return order


def _squares_to_mean(points: Floats, terms: Floats) -> Floats:
    # A sum of whole numbers is the same in any order.
    unit = max(terms.max(), -terms.min(), 1e-200) * len(terms) / 2**62
    parts = [slice(start, start + _SAMPLE) for start in range(0, len(points), _SAMPLE)]
    total = sum(np.einsum("ij->j", (terms[part] / unit).astype(np.int64)) for part in parts)
    offsets = (points[part] - total * (unit / len(terms)) for part in parts)
    return np.concatenate([np.einsum("ij,ij->i", each, each) for each in offsets])


def _pairs_of_copies(rows: Prepared) -> Indices:
    assert rows.places is not None
    n, near, span = len(rows), rows.near, rows.span
    radii = rows.sampled_distances[:, :_SHORT_LIST]
    radii = np.where(radii < np.inf, radii, 0).max(axis=1)
    # Most rows may be copies, so the spacing is that of the most lonely tenth. If all have copies,
    # only the size of the whole cloud is left to measure by.
    spacing = float(np.quantile(radii, 0.9, method="lower"))
    sample = rows.places.points[:: n // 256 + 1]
    width = float(np.median(np.linalg.norm(sample - sample.mean(axis=0), axis=1)))
    limit = max(
        thresholds.NEAR_COPY ** (1 / rows.power) * spacing,
        rows.places.distance(thresholds.TIE * width),
    )
    close = near.with_neighbour_within(limit)
    listed, distances = near.of(close, _SHORT_LIST)
    is_close = distances <= limit
    found = np.column_stack([close.repeat(is_close.sum(axis=1)), listed[is_close]])
    edges = span.edges[: np.searchsorted(span.weights, limit, "right")]
    return np.vstack([found, near.equal_pairs(), edges])


def _is_grid(rows: Prepared) -> bool:
    """On a grid, many rows are exactly one step from their nearest. Elsewhere only pairs agree."""
    nearest = np.sort(rows.sampled_distances[:, 0])
    ends = np.searchsorted(nearest, nearest * (1 + thresholds.TIE), "right")
    alike = ends - np.arange(len(nearest))
    return bool(alike.max() > max(thresholds.GRID_SHARE * len(nearest), thresholds.LEAST_SIZE - 1))


def _spacing(rows: Prepared, rank: int) -> float:
    """Give the median length, among the places, to the neighbour of this rank."""
    assert rows.places is not None
    points, step = rows.places.points, len(rows) // 512 + 1
    listed = rows.near.of(np.arange(0, len(rows), step), max(len(rows) - 1, 1))[0]
    return float(np.median(np.linalg.norm(points[listed[:, rank]] - points[::step], axis=1)))


def lone_heaps(rows: Prepared) -> Indices:
    """List the rows with so many copies, so far from all others, that they are clusters alone."""
    n = len(rows.of_row)
    is_heap = rows.copies >= max(math.sqrt(n), least_size(n), 2)
    if not is_heap.any() or rows.is_grid or len(rows) == 1:
        return np.empty(0, np.intp)
    nearest = rows.near.of(np.arange(len(rows)), 1)[1][:, 0] ** rows.power
    usual = np.quantile(np.where(is_heap, 0, rows.span.core_distances**rows.power), 0.5)
    heaps = np.flatnonzero(is_heap & (nearest > usual * math.exp(thresholds.APART)))
    return heaps[np.argsort(-rows.copies[heaps], kind="stable")]
