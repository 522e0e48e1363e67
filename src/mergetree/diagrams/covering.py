"""Match the dots of one diagram that are too far from the diagonal to be left out.

This is the push-relabel method on a graph that is never written down. A target's rank bounds from
below how many matched dots must move before it is free. A seeker takes the lowest-ranked target
within the radius, and whoever held that seeks next.
"""

import numpy as np

from mergetree.diagrams.diagram import half_lives, pair_costs
from mergetree.diagrams.dot_tree import NEVER, NONE, DotTree, lowest_near, set_rank, spread_ranks
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel


class Covering:
    """Seekers matched to targets. Each radius starts from the matching of the one before."""

    def __init__(self, seekers: DotTree, targets: DotTree) -> None:
        self.seekers, self.targets = seekers, targets
        self.half_lives = np.where(seekers.source == NONE, 0, half_lives(seekers.dots))
        self.target_of = np.full(len(seekers.dots), NONE)

    def costs(self) -> Floats:
        """Give each seeker's cost: to its target, or else to the diagonal."""
        costs, paired = self.half_lives.copy(), np.flatnonzero(self.target_of != NONE)
        ends = self.seekers.dots[paired], self.targets.dots[self.target_of[paired]]
        costs[paired] = pair_costs(*ends)
        return costs

    def attempt(self, radius: float) -> bool:
        """Try to bring every seeker's cost within the radius."""
        is_needy = self.half_lives > radius
        self.target_of[~is_needy | (self.costs() > radius)] = NONE
        seeker_of, matched = np.full(len(self.targets.dots), NONE), self.target_of != NONE
        seeker_of[self.target_of[matched]] = np.flatnonzero(matched)
        job = self.seekers, self.targets, radius, self.target_of, seeker_of
        while len(waiting := np.flatnonzero(is_needy & (self.target_of == NONE))):
            can_all_be_served = _rank_targets(*job, is_needy, np.empty_like(seeker_of))
            if not (can_all_be_served and _push(*job, waiting)):
                return False
        return True

    def partners(self) -> Indices:
        """Give each seeker's target, with both numbered as in their diagrams."""
        is_real = self.seekers.source != NONE
        partners = np.empty(is_real.sum(), np.intp)
        targets = np.where(self.target_of == NONE, NONE, self.targets.source[self.target_of])
        partners[self.seekers.source[is_real]] = targets[is_real]
        return partners


@kernel
def _rank_targets(
    seekers: DotTree,
    targets: DotTree,
    radius: float,
    target_of: Indices,
    seeker_of: Indices,
    is_needy: Flags,
    queue: Indices,
) -> bool:
    """Search breadth first from the free targets, and say whether that reaches every seeker."""
    ranks, head, tail = targets.least[len(seeker_of) :], 0, 0
    for target in range(len(seeker_of)):
        ranks[target] = NEVER
        if seeker_of[target] == NONE and targets.source[target] != NONE:
            ranks[target], queue[tail] = 0, target
            tail += 1
    for seeker in range(len(is_needy)):
        seekers.least[len(is_needy) + seeker] = 0 if is_needy[seeker] else NEVER
    spread_ranks(seekers)
    while head < tail:
        target = queue[head]
        seeker = lowest_near(seekers, targets.dots[target, 0], targets.dots[target, 1], radius)
        if seeker == NONE:
            head += 1
            continue
        set_rank(seekers, seeker, NEVER)
        if target_of[seeker] != NONE:
            ranks[target_of[seeker]], queue[tail] = ranks[target] + 1, target_of[seeker]
            tail += 1
    spread_ranks(targets)
    for seeker in range(len(is_needy)):
        if target_of[seeker] == NONE and seekers.least[len(is_needy) + seeker] == 0:
            return False
    return True


@kernel
def _push(
    seekers: DotTree,
    targets: DotTree,
    radius: float,
    target_of: Indices,
    seeker_of: Indices,
    waiting: Indices,
) -> bool:
    """Serve the seekers in turn until the ranks grow stale. False if one can never be served."""
    count, steps = len(waiting), 0
    while count and steps < len(target_of):
        steps, displaced = steps + count, 0
        for seeker in waiting[:count]:
            target = lowest_near(targets, seekers.dots[seeker, 0], seekers.dots[seeker, 1], radius)
            if target == NONE:
                return False
            holder = seeker_of[target]
            target_of[seeker], seeker_of[target] = target, seeker
            set_rank(targets, target, targets.least[len(seeker_of) + target] + 1)
            if holder != NONE:
                target_of[holder], waiting[displaced] = NONE, holder
                displaced += 1
        count = displaced
    return True
