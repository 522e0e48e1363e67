"""Make rows comparable: the distinct ones, unrounded, in a canonical order, with their neighbours.

Later steps see only this, so nothing in them hangs on the order of rows or columns, on copies, or
on whether the rows came as coordinates or as distances.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mergetree.neighbours import thresholds
from mergetree.neighbours.blending import (
    MOST_CATEGORIES,
    are_categories,
    blended,
    with_flags_blended,
)
from mergetree.neighbours.places import Places, own_places, places_of
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.rowwise import by_parts, full, gathered, in_parts, inverse
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool
from mergetree.space.given import Graph
from mergetree.space.metrics import Space
from mergetree.space.mixed import Mixed
from mergetree.space.numbers import canonical_order
from mergetree.space.order import content_order
from mergetree.space.points import FOLDS, Points
from mergetree.space.rounding import narrowed, unrounded
from mergetree.spanning.exact import Spanner, exact_span
from mergetree.spanning.neighbours import Neighbours, neighbours_of, span_with_neighbours
from mergetree.spanning.tiles.nearby import Sketched
from mergetree.spanning.tiles.tilers import TiledSpace
from mergetree.spanning.tree import SpanningTree
from mergetree.spanning.union_find import components

SHORT_LIST = 6
LONG_LIST = thresholds.NEIGHBOURS + 3
FEWEST_THINNED = 10_000
"""From so many judged rows on, a resample drops rows from the lists and does not search again."""
_SPARE_LIST = 24
"""Such lists are this long, so that enough neighbours are left."""
MOST_JUDGED = 25_000
"""The first look takes about as long as the search at this many rows. Small modes come on top."""
_LONGEST_LIST = 200
_SAMPLE = 10_000
_GRID_SHARE = 1 / 5
"""Where this share of the rows are at one and the same distance from their nearest, the values lie
on a grid. Measurements give a few per cent at most, and ratings or bits a third or more."""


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

    def __len__(self) -> int:
        return len(self.copies)

    @cached_property
    def counts(self) -> Floats:
        """How much each row weighs."""
        return self.copies.astype(float) if self.is_grid else np.ones(len(self))

    @property
    def has_long_lists(self) -> bool:
        """Whether enough neighbours are listed for the neighbour graph."""
        return self.near.lists.shape[1] >= min(LONG_LIST, len(self) - 1)

    @property
    def power(self) -> float:
        """What turns the distances into lengths."""
        return self.places.power if self.places else 1.0

    @cached_property
    def sampled_distances(self) -> Floats:
        """The distances to the neighbours of an even sample of the rows."""
        return self.near.of(np.arange(0, len(self), len(self) // _SAMPLE + 1))[1]


def list_length(n: int) -> int:
    """Choose how many neighbours to list. Resamples of many judged rows need some to spare."""
    return _SPARE_LIST if FEWEST_THINNED <= n <= 1.02 * MOST_JUDGED else LONG_LIST


def are_sure(distances: Floats) -> Flags:
    """Flag the listed rows that are nearer than all unlisted ones, beyond rounding."""
    return distances * (1 + thresholds.TIE) < distances[:, -1:]


class Search(NamedTuple):
    """How to build a tree and list the neighbours."""

    pool: Pool
    spanner: Spanner = exact_span
    min_samples: int | None = None
    length: int = LONG_LIST

    def min_samples_for(self, space: Space) -> int:
        """Choose how many rows make a neighbourhood in the tree."""
        if self.min_samples is not None:
            return min(self.min_samples, len(space))
        # In a graph, many rows have too few edges for a core distance.
        return 1 if isinstance(space, Graph) else max(thresholds.least_size(len(space)) - 1, 1)

    def run(self, space: Space) -> tuple[SpanningTree, Neighbours]:
        """Search a space."""
        min_samples = self.min_samples_for(space)
        return span_with_neighbours(space, min_samples, self.length, self.pool, self.spanner)

    def first(self, space: Space) -> tuple[SpanningTree, Neighbours]:
        """Search the user's rows. Sorting them keeps their order from settling ties in the lists.

        In few columns, tied rows are spread and searched again anyway.
        """
        if not isinstance(space, Sketched) or self.length < LONG_LIST:
            return self.run(space)
        order = content_order(space)
        span, near = self.run(_taken(space, order, self.pool))
        back = inverse(order, self.pool)
        return _renumbered(span, back, order, self.pool), near.renumbered(back, order, self.pool)

    def again(self, rows: Prepared, space: Space) -> Prepared:
        """Search rows that have changed."""
        span, near = self.run(space)
        places = own_places(space, self.pool) or rows.places
        return replace(rows, space=space, span=span, near=near, places=places)


def prepare(space: Space, search: Search) -> tuple[Prepared, SpanningTree]:
    """Prepare the rows, and give their own tree too. A step searches only if it changed them."""
    if isinstance(space, Mixed) and are_categories(space).sum() <= MOST_CATEGORIES:
        own = partial(span_in_content_order, space, search)
        span, rows = search.pool.both(own, partial(_blended, space, search), len(space))
        return rows, span
    if isinstance(space, Points):
        require_memory(space.rows.nbytes, f"Clustering {len(space):,} rows")
    span, near = search.first(space)
    rows = in_canonical_order(space, span, near, search.pool)
    rows = without_copies(rows, search)
    rows = without_islands(replace(rows, is_grid=_is_grid(rows)), search)
    rows = without_rounding(rows, search)
    return with_whole_lists(rows, search) if search.length >= LONG_LIST else rows, span


def span_in_content_order(space: Space, search: Search) -> SpanningTree:
    """Build the tree alone, so that the order of the rows changes not even an approximate one."""
    order, pool = content_order(space), search.pool
    span = search.spanner(space.take(order), search.min_samples_for(space), pool, None)
    return _renumbered(span, inverse(order, pool), order, pool)


def _taken(space: Space, order: Indices, pool: Pool) -> Space:
    if isinstance(space, Points) and space.columns is None:
        return space.moved(gathered(space.rows, order, pool))
    return space.take(order)


def _renumbered(span: SpanningTree, order: Indices, number: Indices, pool: Pool) -> SpanningTree:
    """Put the rows in this order, in which each has this number."""
    edges, core = gathered(number, span.edges, pool), gathered(span.core_distances, order, pool)
    return replace(span, edges=edges, core_distances=core, _is_sound=True)


def _blended(space: Mixed, search: Search) -> Prepared:
    points, first_copy = blended(space)
    rows = prepare(points, search)[0]
    return replace(rows, of_row=rows.of_row[first_copy])


def without_copies(rows: Prepared, search: Search) -> Prepared:
    """Keep one of each set of rows that differ by far less than neighbours do."""
    if rows.places is None:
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
    # The copies had moved the centre.
    kept = kept[_from_the_centre(rows.places.points[kept], search.pool)]
    number = np.empty(len(rows), np.intp)
    number[kept] = np.arange(len(kept))
    places = rows.places._replace(points=rows.places.points[kept])
    rows = replace(rows, places=places, of_row=number[first[rows.of_row]], copies=copies[kept])
    return search.again(rows, rows.space.take(kept))


def without_islands(rows: Prepared, search: Search) -> Prepared:
    """Blend columns of two values, or each combination of them would be a cluster."""
    space = rows.space
    if rows.is_grid or not isinstance(space, Points) or space.origin.metric not in FOLDS:
        return rows
    smooth = with_flags_blended(space)
    return rows if smooth is space else search.again(rows, smooth)


def without_rounding(rows: Prepared, search: Search) -> Prepared:
    """Spread or narrow the columns whose steps could part a row from its neighbours."""
    if not isinstance(rows.space, Points) or not rows.space.is_spatial:
        return rows
    if rows.space.rows.shape[1] > 3 and rows.space.columns is None:
        narrow = narrowed(rows.space, spacing(rows, -1) / 2)
        return rows if narrow is rows.space else search.again(rows, narrow)
    counts = rows.counts.astype(np.intp)
    points = rows.space.take(np.arange(len(rows)).repeat(counts)) if rows.is_grid else rows.space
    smooth = unrounded(points, spacing(rows, 0) / 2, np.random.default_rng(0))
    if smooth is points:
        return rows
    copies = np.ones(len(points), np.intp) if rows.is_grid else rows.copies
    rows = replace(rows, of_row=(counts.cumsum() - counts)[rows.of_row], copies=copies)
    rows = search.again(rows, smooth)
    return without_copies(rows, search) if rows.is_grid else rows


def with_whole_lists(rows: Prepared, search: Search) -> Prepared:
    """List more neighbours until few rows lose many of theirs to a tie at the list's end."""
    while _needs_longer_lists(rows.near, search.length, rows.counts):
        search = search._replace(length=3 * search.length)
        rows = search.again(rows, rows.space)
    return rows


def whole_lists(space: TiledSpace, pool: Pool) -> tuple[Indices, Floats]:
    """Give the neighbours of rows as they are, and the distances, with lists as long as that.

    They are exact. In a sample, groups are so small that nearby blocks would lose some.
    """
    length, counts = list_length(len(space)), np.ones(len(space))
    while _needs_longer_lists(near := neighbours_of(space, length, pool), length, counts):
        length *= 3
    return near.of_all(pool)


def _needs_longer_lists(near: Neighbours, length: int, counts: Floats) -> bool:
    n = len(counts)
    listed, distances = near.of(np.arange(0, n, n // 1000 + 1))
    sure = (counts[listed] * are_sure(distances)).sum(axis=1)
    is_cut_short = (2 * sure < thresholds.NEIGHBOURS) & (distances[:, -1] < np.inf)
    return length < min(_LONGEST_LIST, n) and bool(is_cut_short.mean() >= 0.1)


def in_canonical_order(space: Space, span: SpanningTree, near: Neighbours, pool: Pool) -> Prepared:
    """Order the rows from the centre outward. Without places, the densest come first."""
    if places := own_places(space, pool):
        order, places = _from_the_centre(places.points, pool), None
    else:
        distances, order = near.of_all(pool)[1], content_order(space)
        reach = np.where(distances < np.inf, distances / distances.shape[1], 0).sum(axis=1)
        order = order[np.argsort(reach[order], kind="stable")]
        places = places_of(space, order, pool)
        order = order[_from_the_centre(places.points[order], pool)] if places else order
    space = _taken(space, order, pool)
    places = places and places._replace(points=gathered(places.points, order, pool))
    number = inverse(order, pool)
    span = _renumbered(span, order, number, pool)
    near, copies = near.renumbered(order, number, pool), full(len(order), 1, np.intp, pool)
    return Prepared(space, span, near, own_places(space, pool) or places, number, copies)


def _from_the_centre(points: Floats, pool: Pool) -> Indices:
    """Sort by the distance from the mean, and exact ties by their content."""
    squares = _squares_to_mean(points, points, pool)
    if len(points) < _SAMPLE and squares.any():
        # The mean of a few rounded rows is a simple fraction, to which many of them would tie.
        weights = np.sqrt(squares / squares.max())
        terms = points * (weights / np.sort(weights).mean())[:, None]
        squares = _squares_to_mean(points, terms, pool)
    order = ascending(squares)
    is_tied = np.diff(squares.take(order), prepend=-1) == 0
    tied = np.flatnonzero(is_tied | np.roll(is_tied, -1))
    if len(tied):
        rows = order[tied]
        order[tied] = rows[canonical_order(np.column_stack([squares[rows], points[rows]]))]
    return order


def _squares_to_mean(points: Floats, terms: Floats, pool: Pool) -> Floats:
    n, width = points.shape
    sizes = in_parts(lambda part: max(terms[part].max(), -terms[part].min()), n, pool, width)
    unit = max(*sizes, 1e-200) * n / 2**62

    def total(part: slice) -> Indices:
        """A sum of whole numbers is the same in any order."""
        return np.array(np.einsum("ij->j", (terms[part] / unit).astype(np.int64)))

    mean = sum(in_parts(total, n, pool, width)) * (unit / n)

    def squares(part: slice) -> Floats:
        offsets = points[part] - mean
        return np.array(np.einsum("ij,ij->i", offsets, offsets))

    return by_parts(squares, np.empty(n), pool, width)


def _pairs_of_copies(rows: Prepared) -> Indices:
    assert rows.places is not None
    n, near, span = len(rows), rows.near, rows.span
    radii = rows.sampled_distances[:, :SHORT_LIST]
    radii = np.where(radii < np.inf, radii, 0).max(axis=1)
    # Most rows may be copies, so the spacing is that of the most lonely tenth. If all have copies,
    # only the size of the whole cloud is left to measure by.
    spacing = float(np.quantile(radii, 0.9, method="lower"))
    sample = rows.places.points[:: n // 256 + 1]
    width = float(np.median(np.linalg.norm(sample - np.median(sample, axis=0), axis=1)))
    limit = max(
        thresholds.NEAR_COPY ** (1 / rows.power) * spacing,
        rows.places.distance(thresholds.TIE * width),
    )
    close = near.with_neighbour_within(limit)
    listed, distances = near.of(close, SHORT_LIST)
    is_close = distances <= limit
    found = np.column_stack([close.repeat(is_close.sum(axis=1)), listed[is_close]])
    edges = span.edges[: np.searchsorted(span.weights, limit, "right")]
    return np.vstack([found, near.equal_pairs(), edges])


def _is_grid(rows: Prepared) -> bool:
    """On a grid, many rows are exactly one step from their nearest. Elsewhere only pairs agree."""
    nearest = np.sort(rows.sampled_distances[:, 0])
    ends = np.searchsorted(nearest, nearest * (1 + thresholds.TIE), "right")
    alike = ends - np.arange(len(nearest))
    return bool(alike.max() > max(_GRID_SHARE * len(nearest), thresholds.LEAST_SIZE - 1))


def spacing(rows: Prepared, rank: int) -> float:
    """Give the median length, among the places, to the neighbour of this rank."""
    assert rows.places is not None
    points, step = rows.places.points, len(rows) // 512 + 1
    listed = rows.near.of(np.arange(0, len(rows), step), max(len(rows) - 1, 1))[0]
    return float(np.median(np.linalg.norm(points[listed[:, rank]] - points[::step], axis=1)))
