"""The known rows among which an approximate search looks for a new row's neighbours."""

import numpy as np

from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.rowwise import inverse
from mergetree.runtime.sorting import by_label
from mergetree.runtime.threads import Pool
from mergetree.space.order import content_order
from mergetree.space.points import Points
from mergetree.spanning.tiles.blocks import Blocks, point_sketch
from mergetree.spanning.tiles.cells import nearest_centres
from mergetree.spanning.tiles.nearby import blocks_and_centres, quick_effort
from mergetree.spanning.tiles.product import centred_singles


class Surroundings:
    """A new row looks where a known one of its cell would, whatever other rows come with it."""

    def __init__(self, known: Points, pool: Pool) -> None:
        order = content_order(known)
        sketch, self._centre, self._scale = point_sketch(known, order)
        self._blocks, centres = blocks_and_centres(sketch, order, quick_effort(len(known)), pool)
        is_near = self._blocks.within_reach(np.ones_like(self._blocks.gap, np.bool_), pool)
        # A large cell has several blocks, and takes in all that any of them reaches.
        self._centres, self._first, cell = np.unique(centres, True, True, axis=0)
        self._is_near = np.zeros((len(self._centres), len(centres)), np.bool_)
        np.logical_or.at(self._is_near, cell.ravel(), is_near)

    def of(self, new: Floats, pool: Pool) -> tuple[Indices, Blocks]:
        """List the known rows within reach, and give blocks of those followed by the new rows."""
        cells = nearest_centres(
            lambda rows: centred_singles(new, rows, self._centre, self._scale)[0],
            np.arange(len(new)),
            self._centres,
            pool,
        )[0]
        used, counts = np.unique(cells, return_counts=True)
        reached = np.flatnonzero(self._is_near[used].any(axis=0))
        known = [self._blocks.members[block] for block in reached]
        rows, sizes = np.concatenate(known), [*map(len, known), *counts]
        order = rows.argsort()  # Their order settles ties.
        places = np.append(inverse(order, pool), len(rows) + by_label(cells))
        gap, remoteness = np.full((2, len(sizes), len(sizes)), np.inf)
        across = np.s_[len(known) :, : len(known)]
        gap[across] = np.where(self._is_near[np.ix_(used, reached)], 0, np.inf)
        remoteness[across] = self._blocks.remoteness[np.ix_(self._first[used], reached)]
        return rows[order], Blocks(np.split(places, np.cumsum(sizes)[:-1]), gap, remoteness)
