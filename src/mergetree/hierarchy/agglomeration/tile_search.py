"""List clusters' cheapest partners with tiles of the centres' distances."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mergetree.hierarchy.agglomeration.centres import GIVE, SCATTER, Clusters
from mergetree.hierarchy.agglomeration.partners import Partners, take_list
from mergetree.runtime.arrays import Flags, Floats, Indices, frozen_view
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import WIDTH, bits, first_bit, load, spread, store
from mergetree.runtime.threads import Pool
from mergetree.space.norms import HALF, SQUARES, Norm
from mergetree.space.origin import Origin
from mergetree.space.points import Points
from mergetree.spanning.ranks import insert
from mergetree.spanning.tiles.blocks import Blocks, exact_blocks
from mergetree.spanning.tiles.plain import PlainTiler
from mergetree.spanning.tiles.product import DenseProduct
from mergetree.spanning.tiles.ranking import padded_rows
from mergetree.spanning.tiles.tiler import Tiler, chop

_HELD, _OTHERS = 256, 1024
_PAIRS_FOR_BLOCKS = 10**8
"""With fewer pairs to compare, sorting the centres into blocks costs more than it saves."""


class _Held(NamedTuple):
    """The asking centres of one task, laid out for lanes. All is in the units of the scores."""

    places: Indices
    offsets: Floats
    give: Floats
    scatter: Floats
    limits: Floats
    costs: Floats
    found: Indices


def centre_points(centres: Floats) -> Points:
    """Make a space whose distance is half the square of the Euclidean."""
    return Points(frozen_view(centres), Norm(SQUARES, HALF), Origin(n_columns=centres.shape[1]))


def search_tiles(
    clusters: Clusters, partners: Partners, live: Indices, is_asking: Flags, pool: Pool
) -> None:
    """Give new lists to the flagged ones of the live slots: by a filter, or else exactly."""
    points = centre_points(clusters.centres(live))
    if is_asking.sum() * len(live) < _PAIRS_FOR_BLOCKS:
        blocks = Blocks.unbounded([np.arange(len(live))])
    else:
        blocks = exact_blocks(points, pool)
    search = _Search(clusters, partners, live, blocks, pool)
    search.run(DenseProduct(points), is_asking)
    is_blurred = is_asking & (partners.costs[live].min(axis=1) > partners.radius[live])
    if is_blurred.any():
        search.run(PlainTiler(points), is_blurred)
        # Now the best is the nearest, whatever the rounding of the centres.
        slots = live[is_blurred]
        partners.radius[slots] = np.maximum(partners.radius[slots], partners.costs[slots, 0])


class _Search:
    def __init__(
        self, clusters: Clusters, partners: Partners, live: Indices, blocks: Blocks, pool: Pool
    ) -> None:
        self.clusters, self.partners, self.live = clusters, partners, live
        self.blocks, self.pool = blocks, pool
        self.give, self.scatter = clusters.traits[live, GIVE], clusters.traits[live, SCATTER]
        self.by_block = np.concatenate(blocks.members)
        self.block_of = np.empty(len(live), np.intp)
        sizes = [len(rows) for rows in blocks.members]
        self.block_of[self.by_block] = np.arange(len(sizes)).repeat(sizes)
        self.most_give = np.array([self.give[rows].max() for rows in blocks.members])

    def run(self, tiler: Tiler, is_asking: Flags) -> None:
        asking = self.by_block[is_asking[self.by_block]]
        self.pool.map(partial(self._list, tiler), chop(asking, _HELD))

    def _list(self, tiler: Tiler, asking: Indices) -> None:
        unit = 2 * float(tiler.least_distances(np.ones(1, tiler.dtype))[0])  # Of D², in a score.
        largest_give = self.most_give.max()
        # Both are rounded so that the costs stay lower bounds.
        margin = 16 * float(np.finfo(tiler.dtype).eps)
        give = (self.give / largest_give * (1 + margin)).astype(tiler.dtype)
        scatter = (self.scatter * (largest_give / unit * (1 - margin))).astype(tiler.dtype)
        lanes, shape = padded_rows(asking), (len(asking), self.partners.nodes.shape[1])
        limits = np.where(np.arange(len(lanes)) < len(asking), np.inf, -np.inf).astype(tiler.dtype)
        lists = np.full(shape, np.inf, tiler.dtype), np.empty(shape, np.int32)
        held = _Held(lanes, np.zeros_like(limits), give[lanes], scatter[lanes], limits, *lists)
        held.found[:] = asking[:, None]
        homes, score = np.unique(self.block_of[asking]), tiler.hold(asking)
        bounds = 2 * self.blocks.gap[homes].min(axis=0) / (self.give[asking].max() + self.most_give)
        waiting = np.argsort(self.blocks.remoteness[homes].min(axis=0), kind="stable")
        per_tile = max(_OTHERS * len(bounds) // len(self.live), 1)
        while len(waiting) and not self.pool.stopped[0]:
            rows = np.concatenate([self.blocks.members[block] for block in waiting[:per_tile]])
            for others in chop(rows, 2 * _OTHERS):
                tile, offsets = score(others), np.empty(len(others), tiler.dtype)
                held.offsets[: len(asking)], offsets[:] = tile.held_offsets, tile.other_offsets
                _scan(
                    tile.values, held, others, offsets, give, scatter, np.empty(WIDTH, tiler.dtype)
                )
            waiting = waiting[per_tile:]
            waiting = waiting[bounds[waiting] < float(limits.max()) * unit / largest_give]
        radii = held.costs[:, -1].astype(float) * unit / largest_give
        _take_lists(self.clusters, self.partners, self.live[asking], self.live[held.found], radii)


@kernel
def _scan(
    values: Floats,
    held: _Held,
    others: Indices,
    offsets: Floats,
    give: Floats,
    scatter: Floats,
    spare: Floats,
) -> None:
    width = values.shape[1]
    for other in range(len(others)):
        row = others[other]
        offset, own_give, own_scatter = (
            spread(offsets[other]),
            spread(give[row]),
            spread(scatter[row]),
        )
        for start in range(0, len(held.limits), WIDTH):
            squares = load(values, other * width + start) + (offset + load(held.offsets, start))
            gives, scatters = (
                load(held.give, start) + own_give,
                load(held.scatter, start) + own_scatter,
            )
            hits = bits(squares < (load(held.limits, start) - scatters) * gives)
            if not hits:
                continue
            store(spare, 0, squares / gives + scatters)
            while hits:
                lane = first_bit(hits)
                hits &= hits - 1
                place = start + lane
                if held.places[place] != row:
                    costs, found = held.costs[place], held.found[place]
                    held.limits[place] = insert(costs, found, spare[lane], np.int32(row))


@kernel
def _take_lists(
    clusters: Clusters, partners: Partners, slots: Indices, found: Indices, radii: Floats
) -> None:
    for place in range(len(slots)):
        take_list(clusters, partners, slots[place], found[place], radii[place])
