"""Join the pieces two at a time, always the pair that the judge holds likeliest to be one class."""

from typing import NamedTuple

import numpy as np

from mergetree.auto.groups import SIZE, Groups, absorb, groups_of
from mergetree.auto.judge import Judge, log_odds
from mergetree.auto.measurements import NAMES, measure
from mergetree.auto.pairs import Scratch, scratch_for, survey
from mergetree.auto.views import View
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.spanning.union_find import find


class Merges(NamedTuple):
    """Of m pieces, merge t makes the node m + t. Pieces that no pair connects stay apart."""

    nodes: Indices
    """The smaller and the larger node of each merge."""
    p_same: Floats
    """That the two are parts of one class."""


class JudgedPairs(NamedTuple):
    """Pairs that were judged, in their order. The given pairs come first."""

    nodes: Indices
    values: Floats


class _Queue(NamedTuple):
    """A heap of the given pairs, each with what was found when it was last judged."""

    heap: Indices
    odds: Floats
    links: Floats
    nodes: Indices
    recent: Indices
    """The pairs of nodes that were judged, by a hash. Of two that collide, one is forgotten."""


def join(
    view: View, pieces: Indices, pairs: Indices, judge: Judge, recorded: int = 0
) -> tuple[Merges, JudgedPairs]:
    """Join the pieces along these pairs, and record up to so many of the pairs that are judged."""
    count, n = int(pieces.max()) + 1, len(pairs)
    queue = _Queue(
        np.arange(n), np.full(n, np.inf), np.zeros(n), np.full((n, 2), -1), np.full(16 * n + 1, -1)
    )
    merges = Merges(np.empty((count - 1, 2), np.intp), np.empty(count - 1))
    judged_pairs = JudgedPairs(
        np.empty((recorded + 1, 2), np.intp), np.empty((recorded + 1, len(NAMES)))
    )
    merged, judged = _join(
        view,
        groups_of(view, pieces),
        np.ascontiguousarray(pairs, np.intp),
        judge,
        queue,
        np.arange(count),
        np.arange(count),
        scratch_for(view),
        np.empty(len(judge.output)),
        merges,
        judged_pairs,
    )
    return (
        Merges(merges.nodes[:merged], merges.p_same[:merged]),
        JudgedPairs(judged_pairs.nodes[:judged], judged_pairs.values[:judged]),
    )


@kernel
def _join(
    view: View,
    groups: Groups,
    pairs: Indices,
    judge: Judge,
    queue: _Queue,
    sets: Indices,
    node: Indices,
    scratch: Scratch,
    units: Floats,
    merges: Merges,
    judged_pairs: JudgedPairs,
) -> tuple[int, int]:
    """A pair whose groups have grown keeps its old odds until it comes up, and is judged anew then.

    Evidence grows with the groups, so old odds are mostly too high, and few merges are late.
    """
    waiting = len(pairs)
    merged = judged = 0
    while waiting:
        top = queue.heap[0]
        a, b = find(sets, pairs[top, 0]), find(sets, pairs[top, 1])
        if (groups.totals[a, SIZE], a) > (groups.totals[b, SIZE], b):
            a, b = b, a
        key = 2 * len(sets) * node[a] + node[b]
        slot = (7919 * node[a] + node[b]) % len(queue.recent)
        is_current = queue.nodes[top, 0] == node[a] and queue.nodes[top, 1] == node[b]
        if a != b and not is_current and queue.recent[slot] != key:
            pair = survey(view, groups, a, b, scratch)
            measure(pair, judged_pairs.values[judged])
            queue.odds[top] = log_odds(judge, judged_pairs.values[judged], units)
            queue.links[top] = pair.border.weight
            queue.nodes[top, 0] = judged_pairs.nodes[judged, 0] = node[a]
            queue.nodes[top, 1] = judged_pairs.nodes[judged, 1] = node[b]
            queue.recent[slot] = key
            judged = min(judged + 1, len(judged_pairs.nodes) - 1)
        else:
            if a != b and is_current:
                merges.nodes[merged, 0], merges.nodes[merged, 1] = node[a], node[b]
                merges.p_same[merged] = 1 / (1 + np.exp(-queue.odds[top]))
                absorb(groups, a, b, queue.links[top])
                sets[a], node[b] = b, len(sets) + merged
                merged += 1
            waiting -= 1
            queue.heap[0] = queue.heap[waiting]
        _sift_down(queue.heap[:waiting], queue.odds)
    return merged, judged


@inline
def _sift_down(heap: Indices, odds: Floats) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and odds[heap[child + 1]] > odds[heap[child]]:
            child += 1
        if not odds[heap[child]] > odds[heap[place]]:
            break
        heap[place], heap[child] = heap[child], heap[place]
        place = child
