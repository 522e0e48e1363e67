"""Join the pieces of the neighbour graph that leak into each other."""

import numpy as np

from mergetree.clusters.auto.assign import group_means
from mergetree.clusters.auto.evidence import LeakTest
from mergetree.clusters.auto.graph import between_groups
from mergetree.hierarchy.cuts import members_of
from mergetree.runtime.arrays import Indices

_TESTED_PER_PIECE = 4


def join_leaking(test: LeakTest, labels: Indices, at_least: int = 1) -> Indices:
    """Join touching pieces, the leakiest first, until all that are left stand apart."""
    members = dict(enumerate(members_of(labels)))
    centres = group_means(test.points, test.counts, labels)
    sizes = np.bincount(labels, test.counts).tolist()
    table = between_groups(test.graph, labels).tocoo()
    entries = zip(table.row.tolist(), table.col.tolist(), table.data.tolist(), strict=True)
    links: dict[int, dict[int, float]] = {piece: {piece: 0.0} for piece in members}
    for a, b, weight in entries:
        links[a][b] = weight
    strengths: dict[tuple[int, int], float] = {}

    def is_weak(piece: int) -> bool:  # Even a random graph has pieces that keep half their edges.
        return links[piece][piece] < sum(links[piece].values()) / 2

    def test_around(a: int) -> None:
        touching = sorted(
            links[a].keys() - {a},
            key=lambda b: (-round(links[a][b] / min(sizes[a], sizes[b]), 9), b),
        )
        for b in touching[:_TESTED_PER_PIECE]:
            if (pair := (min(a, b), max(a, b))) not in strengths:
                strengths[pair] = test(members[a], members[b], centres[[a, b]]).strength

    for piece in members:
        test_around(piece)
    weak = set(filter(is_weak, members))
    while len(members) > at_least:
        due = [pair for pair, value in strengths.items() if value < 1 or not weak.isdisjoint(pair)]
        if not due:
            break
        a, b = min(due, key=strengths.__getitem__)
        centres[a] = (sizes[a] * centres[a] + sizes[b] * centres[b]) / (sizes[a] + sizes[b])
        members[a], sizes[a] = np.concatenate([members[a], members.pop(b)]), sizes[a] + sizes[b]
        theirs = links.pop(b)
        links[a][a] += theirs.pop(b) + theirs.pop(a) + links[a].pop(b)
        for other, weight in theirs.items():
            del links[other][b]
            links[a][other] = links[other][a] = links[a].get(other, 0.0) + weight
        strengths = {
            pair: value for pair, value in strengths.items() if a not in pair and b not in pair
        }
        weak = weak - {a, b} | ({a} if is_weak(a) else set())
        test_around(a)
        for piece in weak & links[a].keys():
            test_around(piece)
    for number, rows in enumerate(members.values()):
        labels[rows] = number
    return labels
