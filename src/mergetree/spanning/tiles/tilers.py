"""Which tiles measure a space."""

from collections.abc import Callable

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.threads import Pool
from mergetree.space.abundances import Abundances
from mergetree.space.bits import Bits
from mergetree.space.borrowed import Borrowed
from mergetree.space.given import Matrix
from mergetree.space.metrics import Objects
from mergetree.space.mixed import Mixed
from mergetree.space.norms import ARC, SQUARES, SUM
from mergetree.space.periodic import Periodic
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows
from mergetree.spanning.tiles import snapping
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.given import CallableTiler, CondensedTiler, SquareTiler
from mergetree.spanning.tiles.integers import IntegerFilter, SnappedScorer, integers_pay
from mergetree.spanning.tiles.manhattan import ManhattanFilter
from mergetree.spanning.tiles.plain import BorrowedTiler, PeriodicTiler, PlainTiler
from mergetree.spanning.tiles.popcount import PopcountTiler
from mergetree.spanning.tiles.product import MAX_COLUMNS, DenseProduct
from mergetree.spanning.tiles.ratios import BrayCurtisTiler, GowerTiler
from mergetree.spanning.tiles.sieve import ByteSieve, bytes_pay
from mergetree.spanning.tiles.snapping import Frame
from mergetree.spanning.tiles.sparse import SparseProduct, SparseTiler
from mergetree.spanning.tiles.tiler import Scorer, Tiler

TiledSpace = (
    Points | Periodic | Borrowed | Bits | SparseRows | Mixed | Abundances | Objects | Matrix
)
_MOST_BLUR = 1 / 100
"""Of a block's width."""


def exact_tiler(space: TiledSpace, stopped: Flags) -> Tiler:
    """Choose the tiles that give the space's exact distances."""
    match space:
        case Points():
            return PlainTiler(space)
        case Periodic():
            return PeriodicTiler(space)
        case Borrowed():
            return BorrowedTiler(space)
        case Bits():
            return PopcountTiler(space)
        case SparseRows():
            return SparseTiler(space)
        case Mixed():
            return GowerTiler(space)
        case Abundances():
            return BrayCurtisTiler(space)
        case Objects():
            return CallableTiler(space, stopped)
        case Matrix():
            return SquareTiler(space) if space.values.ndim == 2 else CondensedTiler(space)


def has_filter(space: TiledSpace) -> bool:
    """Say whether a matrix product can stand in for most of the exact work."""
    if isinstance(space, Points) and (
        space.norm.slack or space.norm.key == ARC or space.rows.shape[1] >= MAX_COLUMNS
    ):
        return False
    return isinstance(space, Points | SparseRows) and space.norm.fold == SQUARES


def has_manhattan_filter(points: Points) -> bool:
    """Say whether sums of 16-bit gaps can do so."""
    return points.norm.fold == SUM and points.is_spatial and integers_pay(points.rows.shape[1])


def sharp_frame(points: Points, blocks: Blocks | None) -> Frame | None:
    """Integers have one step for all rows, by which tight blocks that lie far apart would blur."""
    if not points.is_spatial or points.rows.shape[1] > snapping.MAX_COLUMNS:
        return None
    frame = Frame.of(points.rows)
    shadows = blocks.shadows if blocks else None
    return None if shadows and frame.blur > _MOST_BLUR * shadows.width else frame


def tilers_for(space: TiledSpace, blocks: Blocks | None, pool: Pool) -> list[Scorer]:
    """List the space's tiles from the quickest to the exact. Blurred rows go on to the next."""
    filters: list[Scorer] = []
    if isinstance(space, Points) and has_filter(space):
        columns = space.rows.shape[1]
        if integers_pay(columns) and (frame := sharp_frame(space, blocks)):
            filters.append((ByteSieve if bytes_pay(columns) else IntegerFilter)(space, frame, pool))
        filters.append(DenseProduct(space))
    elif isinstance(space, Points) and has_manhattan_filter(space):
        filters.append(ManhattanFilter(space, pool))
    elif isinstance(space, SparseRows) and has_filter(space):
        filters.append(SparseProduct(space))
    return [*filters, exact_tiler(space, pool.stopped)]


def nearby_tilers(space: TiledSpace, pool: Pool) -> list[Scorer]:
    """List the tiles for an approximate search, which never converts all borrowed rows."""
    if isinstance(space, Borrowed):
        return [SnappedScorer(space, Frame(space.centre, space.radius / snapping.RADIUS), pool)]
    return tilers_for(space, None, pool)


def distances_between(space: TiledSpace, rows: Indices, others: Indices) -> Floats:
    """Measure each of some rows against each of the others."""
    return distances_to(space, others)(rows)


def distances_to(space: TiledSpace, others: Indices) -> Callable[[Indices], Floats]:
    """Prepare some rows once, and return the function that measures any rows against them."""
    tiler = exact_tiler(space, np.zeros(1, np.bool_))
    score = tiler.hold(others)

    def measure(rows: Indices) -> Floats:
        distances = tiler.least_distances(score(rows).values)[:, : len(others)]
        distances = np.where(rows[:, None] == others, 0.0, distances)
        return np.ldexp(distances, space.exponent) if isinstance(space, SparseRows) else distances

    return measure
