"""The Borůvka step: each component takes its shortest way out, once that is proved shortest.

An engine lists a few edges for each row, with a *radius*: no edge that is missing from the list
and leaves the row's component is shorter. A component's shortest listed exit is therefore its
true shortest unless a member's radius is smaller. Only such rows go back to the engine.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Flags, Floats, Indices
from mergetree.runtime.atomics import lower_shared
from mergetree.runtime.branchless import either, from_ordinal, ordinal
from mergetree.runtime.compiling import kernel
from mergetree.runtime.lanes import first_bit, loadable
from mergetree.runtime.rowwise import by_parts, full, numbered
from mergetree.runtime.threads import Pool
from mergetree.space.norms import Norm
from mergetree.spanning.union_find import unite_shared

GRAIN = 1 << 14
NO_EXIT = -1
_BATCH = 62
"""Rows are sorted into the bits of a word first, which spares a branch for each."""


class Lists(NamedTuple):
    """Each row's listed edges. An unused place holds the row itself."""

    neighbour: Indices
    weight: Floats
    radius: Floats

    @classmethod
    def blank(cls, n: int, length: int) -> "Lists":
        """Make room for an engine to fill."""
        return cls(np.empty((n, length), np.int32), np.empty((n, length)), np.empty(n))


class Nearest(NamedTuple):
    """The distinct rows' nearest neighbours, as an engine holds them before it joins any."""

    lists: Lists
    order: Indices
    """The distinct row at each of the engine's places."""
    norm: Norm | None
    """Given where the weights are still keys."""


class ListRequest(NamedTuple):
    """Asks an engine to prove this many nearest neighbours of each row, and to hand them over."""

    length: int
    receive: Callable[[Nearest], None]


class Exits(NamedTuple):
    """Each row's component, and the shortest known edge that leaves it from that row."""

    component: Indices
    target: Indices
    weight: Floats


class Edges(NamedTuple):
    """A spanning forest in no particular order, and the core distances that it was built on."""

    ends: Indices
    weights: Floats
    core: Floats


def rows_needed(copies: Array, min_samples: int) -> int:
    """Bound how many distinct rows it takes to make up ``min_samples``, if they are weighted."""
    if copies.dtype.kind != "f":
        return min_samples
    return int(np.sort(copies).cumsum().searchsorted(min_samples)) + 1


class Forest:
    """A growing minimum spanning forest. Components are numbered 0, 1, ... anew in each round."""

    def __init__(self, lists: Lists, core: Floats, pool: Pool, *, is_exact: bool = True) -> None:
        """Unless the radii are true, it matters which edge wins a race. Then one thread chooses."""
        n = len(core)
        self._grain = GRAIN if is_exact else n
        self.lists, self.core, self.pool = lists, core, pool
        self.exits = Exits(loadable(n, np.int32), numbered(n, pool), np.empty(n))
        by_parts(self.exits.target.__getitem__, self.exits.component, pool)
        self.sizes = full(n, 1, np.int32, pool)
        self._ends, self._weights = np.empty((n - 1, 2), np.int32), np.empty(n - 1)
        self._find_exits()

    @property
    def components(self) -> int:
        """The number of components."""
        return len(self.sizes)

    def edges(self) -> Edges:
        """Return the edges taken so far."""
        count = len(self.core) - self.components
        return Edges(self._ends[:count], self._weights[:count], self.core)

    def join(self) -> int:
        """Take every proved exit, and return the number of edges gained."""
        before, n = self.components, len(self.core)
        chosen, doubted = full(before, NO_EXIT, np.int32, self.pool), np.zeros(before, np.bool_)
        state = self.exits, self.lists.radius, self.shortest, chosen, doubted
        self.pool.ranges(lambda start, stop: _choose(start, stop, *state), n, self._grain)
        numbers, sizes = numbered(before, self.pool), np.zeros(before, np.int32)
        gained = self._take(chosen, doubted, numbers)
        _number_sets(numbers, self.sizes, sizes)
        self.sizes = sizes[: before - gained]
        component = self.exits.component
        self.pool.ranges(lambda start, stop: _relabel(component[start:stop], numbers), n, 8 * GRAIN)
        self._find_exits()
        return gained

    def doubtful_rows(self) -> Indices:
        """List the rows to search. The largest component rests: the others will reach it."""
        home = self.exits.component
        doubted = self.lists.radius < self.shortest[home]
        return np.flatnonzero(doubted & (home != self.sizes.argmax()))

    def trust(self, rows: Indices) -> None:
        """Assume that none of these rows has an exit shorter than its component knows of."""
        shortest = self.shortest[self.exits.component[rows]]
        self.lists.radius[rows] = shortest.clip(max=np.finfo(float).max)

    def relist(self, rows: Indices, found: Lists) -> None:
        """Take new and shorter lists for these rows, and keep what was known of them."""
        lists, exits, length = self.lists, self.exits, found.neighbour.shape[1]
        target, weight = exits.target[rows], exits.weight[rows]
        lists.neighbour[rows, :length], lists.weight[rows, :length] = found.neighbour, found.weight
        lists.neighbour[rows, length] = np.where(target == NO_EXIT, rows, target)
        lists.weight[rows, length] = weight
        lists.radius[rows] = np.maximum(found.radius, np.minimum(lists.radius[rows], weight))
        exits.target[rows] = rows  # An exit that leads inward is chosen anew.
        self._find_exits()

    def _take(self, chosen: Indices, doubted: Flags, sets: Indices) -> int:
        def link(start: int, stop: int) -> Indices:
            rows = chosen[start:stop]
            return rows[: _link(self.exits, rows, doubted[start:stop], start, sets)]

        def record(part: int) -> None:
            _record(self.exits, taken[part], self._ends[free[part] :], self._weights[free[part] :])

        taken = self.pool.ranges(link, len(chosen), self._grain)
        free = list(accumulate(map(len, taken), initial=len(self.core) - len(chosen)))
        self.pool.map(record, range(len(taken)))
        return free[-1] - free[0]

    def _find_exits(self) -> None:
        n, self.shortest = len(self.core), full(self.components, np.inf, float, self.pool)
        state = self.lists, self.core, self.exits, self.shortest
        self.pool.ranges(lambda start, stop: _offer(start, stop, *state), n, GRAIN)


@kernel
def _relabel(component: Indices, numbers: Indices) -> None:
    for row in range(len(component)):
        component[row] = numbers[np.uint32(component[row])]


@kernel
def _offer(
    start: int, stop: int, lists: Lists, core: Floats, exits: Exits, shortest: Floats
) -> None:
    """Replace the exits that now lead inward, and find each component's shortest."""
    component, never = exits.component, ordinal(np.inf)
    for batch in range(start, stop, _BATCH):
        first, live, inward = np.uint64(batch), 0, 0
        for step in range(min(_BATCH, stop - batch)):
            row = first + np.uint64(step)
            is_live = exits.target[row] != NO_EXIT
            live |= is_live << step
            inward |= (
                is_live & (component[np.uint32(max(exits.target[row], 0))] == component[row])
            ) << step
        while inward:
            row = first + np.uint64(first_bit(inward))
            inward &= inward - 1
            home, target, least = component[row], np.int32(NO_EXIT), never
            for place in range(lists.neighbour.shape[1]):
                other = np.uint32(lists.neighbour[row, place])
                weight = max(ordinal(lists.weight[row, place]), ordinal(core[other]))
                is_better = (component[other] != home) & (weight < least)
                target, least = (
                    either(is_better, np.int32(other), target),
                    either(is_better, weight, least),
                )
            exits.target[row], exits.weight[row] = (
                target,
                from_ordinal(max(least, ordinal(core[row]))),
            )
        while live:
            row = first + np.uint64(first_bit(live))
            live &= live - 1
            if exits.weight[row] < shortest[np.uint32(component[row])]:
                lower_shared(shortest, component[row], exits.weight[row])


@kernel
def _choose(
    start: int,
    stop: int,
    exits: Exits,
    radius: Floats,
    shortest: Floats,
    chosen: Indices,
    doubted: Flags,
) -> None:
    for row in range(np.uint64(start), np.uint64(stop)):
        home = np.uint32(exits.component[row])
        if radius[row] < shortest[home]:
            doubted[home] = True
        elif (exits.weight[row] == shortest[home]) & (shortest[home] < np.inf):
            chosen[home] = row  # Threads may race here, but only between equal edges.


@kernel
def _link(exits: Exits, chosen: Indices, doubted: Flags, first: int, sets: Indices) -> int:
    """Unite along the chosen rows' exits, and move those that were taken to the front."""
    count = 0
    for place in range(len(chosen)):
        row = chosen[place]
        if row == NO_EXIT or doubted[place]:
            continue
        # Chosen edges can close a cycle only if all of it ties, so any one of them may go.
        chosen[count] = row
        count += unite_shared(sets, first + place, exits.component[exits.target[row]])
    return count


@kernel
def _record(exits: Exits, rows: Indices, ends: Indices, weights: Floats) -> None:
    for edge in range(len(rows)):
        row = rows[edge]
        ends[edge, 0], ends[edge, 1], weights[edge] = row, exits.target[row], exits.weight[row]


@kernel
def _number_sets(sets: Indices, old_sizes: Indices, sizes: Indices) -> None:
    """Replace each parent by the number of its set. Parents come first, so one sweep does it."""
    count = 0
    for item in range(len(sets)):
        if sets[item] == item:
            sets[item] = count
            count += 1
        else:
            sets[item] = sets[sets[item]]
        sizes[sets[item]] += old_sizes[item]
