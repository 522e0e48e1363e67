"""Drive the passes over the tiles and the Borůvka step."""

import math

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.memory import require_memory
from mergetree.runtime.progress import JOINING, NEIGHBOURS, report
from mergetree.runtime.threads import Pool
from mergetree.space.bits import Bits
from mergetree.space.given import Matrix
from mergetree.space.metrics import Objects
from mergetree.space.norms import SQUARES
from mergetree.space.points import Points
from mergetree.space.sparse import SparseRows
from mergetree.spanning.boruvka import Edges, Forest, Lists
from mergetree.spanning.tiles.blocks import Blocks
from mergetree.spanning.tiles.given import CallableTiler, CondensedTiler, SquareTiler
from mergetree.spanning.tiles.integers import IntegerProduct, integers_pay
from mergetree.spanning.tiles.plain import PlainTiler
from mergetree.spanning.tiles.popcount import PopcountTiler
from mergetree.spanning.tiles.product import MAX_COLUMNS, DenseProduct
from mergetree.spanning.tiles.sparse import SparseProduct, SparseTiler
from mergetree.spanning.tiles.survey import Question, Survey
from mergetree.spanning.tiles.tiler import Tiler

TiledSpace = Points | Bits | SparseRows | Objects | Matrix
_SPARE_NEIGHBOURS = 7
_BYTES_PER_NEIGHBOUR = 64


def exact_tiler(space: TiledSpace, stopped: Flags) -> Tiler:
    """Choose the tiles that give the space's exact distances."""
    match space:
        case Points():
            return PlainTiler(space)
        case Bits():
            return PopcountTiler(space)
        case SparseRows():
            return SparseTiler(space)
        case Objects():
            return CallableTiler(space, stopped)
        case Matrix():
            return SquareTiler(space) if space.values.ndim == 2 else CondensedTiler(space)


def has_filter(space: TiledSpace) -> bool:
    """Say whether a matrix product can stand in for most of the exact work."""
    if isinstance(space, Points) and (space.norm.slack or space.rows.shape[1] >= MAX_COLUMNS):
        return False
    return isinstance(space, Points | SparseRows) and space.norm.fold == SQUARES


def tilers_for(space: TiledSpace, blocks: Blocks, pool: Pool) -> list[Tiler]:
    """List the space's tiles from the quickest to the exact. Blurred rows go on to the next."""
    filters: list[Tiler] = []
    if isinstance(space, Points) and has_filter(space):
        # Integers have one centre for all rows, from which far blocks would look blurred.
        if integers_pay(space.rows.shape[1]) and not blocks.are_far_apart:
            filters.append(IntegerProduct(space, pool))
        filters.append(DenseProduct(space))
    elif isinstance(space, SparseRows) and has_filter(space):
        filters.append(SparseProduct(space))
    return [*filters, exact_tiler(space, pool.stopped)]


def list_length(n: int, min_samples: int) -> int:
    """Choose how many neighbours each row lists, if there is memory for them."""
    length = max(min(min_samples, n) - 1, 1) + _SPARE_NEIGHBOURS
    require_memory(n * length * _BYTES_PER_NEIGHBOUR, f"The tree of {n:,} rows")
    return length


class TileSearch:
    """Tiles over rows, of which ``copies`` says how often each occurs."""

    def __init__(self, tilers: list[Tiler], blocks: Blocks, copies: Indices, pool: Pool) -> None:
        self.tilers, self.blocks, self.copies, self.pool = tilers, blocks, copies, pool

    def nearest(self, rows: Indices, length: int, min_samples: int) -> tuple[Lists, Floats]:
        """List these rows' neighbours by ascending distance, and prove their core distances."""
        lists, core = self._nearest(self.tilers[0], rows, length, min_samples, np.inf)
        for tiler in self.tilers[1:]:
            unsure = np.flatnonzero(core > lists.radius)
            if not len(unsure):
                break
            horizon = np.nextafter(core[unsure], np.inf)
            again, core[unsure] = self._nearest(tiler, rows[unsure], length, min_samples, horizon)
            for whole, part in zip(lists, again, strict=True):
                whole[unsure] = part
        return lists, core

    def join(self, lists: Lists, core: Floats) -> Edges:
        """Grow the forest from every row's list, going back to the tiles only when stuck."""
        np.maximum(lists.radius, core, out=lists.radius)
        tiers = (lists.radius < lists.weight[:, 0]).astype(int)
        forest = Forest(lists, core, self.pool)
        while forest.components > 1:
            report(JOINING, 1 - math.log(forest.components, len(core)))
            if forest.join():
                continue
            rows = forest.doubtful_rows()
            if not len(rows):
                break  # No edge joins the components that remain.
            # The quicker tiles go first, because what they find narrows the search of the rest.
            tier = min(tiers[rows].min(), len(self.tilers) - 1)
            rows = rows[np.minimum(tiers[rows], len(self.tilers) - 1) == tier]
            is_blurred = self._search_exits(forest, rows, self.tilers[tier])
            tiers[rows] = np.where(is_blurred, tier + 1, 0)
        return forest.edges()

    def _nearest(
        self, tiler: Tiler, rows: Indices, length: int, min_samples: int, horizon: Floats | float
    ) -> tuple[Lists, Floats]:
        n = len(self.copies)
        question = Question(rows, length, np.arange(n, dtype=np.int32), np.zeros(n))
        survey = Survey(tiler, self.blocks, question, self.pool)
        survey.visit_nearest()
        survey.visit_within(horizon, NEIGHBOURS)
        found = survey.lists()
        order = found.weight.argsort(axis=1)
        neighbour = np.take_along_axis(found.neighbour, order, 1)
        weight = np.take_along_axis(found.weight, order, 1)
        missing = min_samples - self.copies[rows]
        place = (self.copies[neighbour].cumsum(axis=1) >= missing[:, None]).argmax(axis=1)
        core = np.where(missing > 0, weight[np.arange(len(rows)), place], 0.0)
        return Lists(neighbour, weight, found.radius), core

    def _search_exits(self, forest: Forest, rows: Indices, tiler: Tiler) -> Flags:
        """Settle these rows' doubts, and flag those that the tiler's margin leaves blurred."""
        component, core = forest.exits.component, forest.core
        question = Question(rows, _SPARE_NEIGHBOURS, component, core)
        survey = Survey(tiler, self.blocks, question, self.pool)
        survey.visit_nearest()
        # Any exit found so far caps the search of its whole component.
        shortest = forest.shortest.copy()
        np.minimum.at(shortest, component[rows], _least_weights(survey.lists(1), rows, core))
        cap = shortest[component[rows]]
        known = np.minimum(forest.lists.radius[rows], forest.exits.weight[rows])
        survey.visit_within(np.where(known < cap, np.nextafter(cap, np.inf), 0), "Joining groups")
        found = survey.lists()
        forest.relist(rows, found)
        return survey.worst_listed() < _least_weights(found, rows, core)


def _least_weights(lists: Lists, rows: Indices, core: Floats) -> Floats:
    return np.maximum(np.maximum(lists.weight, core[lists.neighbour]).min(axis=1), core[rows])
