"""Rows that are far from the rest, and why."""

from typing import NamedTuple

import numpy as np

from mergetree.clusters.profiles import Trait, traits
from mergetree.hierarchy.cuts import top_nodes
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import row_count
from mergetree.space.given import Graph
from mergetree.space.metrics import Space, spatial_rows
from mergetree.space.numbers import canonical_order
from mergetree.spanning.tiles.tilers import distances_between

_SAMPLE, _FEWEST_PEERS = 64, 20


class Outlier(NamedTuple):
    """A row, its distance to the rest, and the columns that make it odd."""

    row: int
    distance: float
    columns: list[Trait]


def outlier_scores(tree: ClusterTree, min_size: int = 5) -> Floats:
    """Give each row the least height at which it is in a cluster of at least this size.

    That is a distance, not a probability. It moves no further than the distances do.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.outlier_scores(mt.cluster_tree([0, 1, 2, 3, 10, 11, 30]), 3).tolist()
    [1.0, 1.0, 1.0, 1.0, 7.0, 7.0, 19.0]
    """
    nodes = require_tree(tree).nodes
    is_small = nodes.size < row_count("min_size", min_size, nodes.n_points)
    top = top_nodes(nodes, is_small)[: nodes.n_points]
    return tree.origin.sign * np.where(is_small[top], np.inf, nodes.birth[top])


def find_outliers(space: Space, labels: Indices, scores: Floats) -> list[Outlier]:
    """Flag the rows whose gap to the rest is wide beside their cluster's spacing and its spread.

    The spacing alone would flag the tails of any clean cloud in few dimensions, and the spread
    alone every row in many. A cluster too small to have either is measured with all rows.
    """
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    small = [group for group in groups if len(group) < _FEWEST_PEERS]
    judged = [(group, group) for group in groups if len(group) >= _FEWEST_PEERS]
    found: list[Outlier] = []
    for members, peers in judged + ([(np.concatenate(small), order)] if small else []):
        middle, high = np.quantile(scores[peers], [0.5, 0.9], method="lower").tolist()
        spacing = 1.5 * min(high, 6 * middle or high)  # Among few rows, outliers reach the tenth.
        if scores[members].max() > spacing:
            far = members[scores[members] > spacing + 3 * _deviation(space, peers, scores)]
            if not 0 < len(far) < len(peers):
                continue
            reasons = traits(space, far[:, None], np.setdiff1d(peers, far))
            found += map(Outlier, far.tolist(), scores[far].tolist(), reasons)
    return sorted(found, key=lambda outlier: (-outlier.distance, outlier.row))


def _deviation(space: Space, members: Indices, scores: Floats) -> float:
    """Estimate the members' spread along one direction, from the distances in a sample."""
    if isinstance(space, Graph):
        return float(np.median(scores[members]))
    if (rows := spatial_rows(space)) is not None:
        members = members[canonical_order(rows[members])]
    sample = members[:: len(members) // _SAMPLE + 1].copy()
    distances = distances_between(space, sample, sample)
    distances = distances[(distances > 0) & (distances < np.inf)]
    if not len(distances):
        return 0.0
    # In a Gaussian cloud of any dimension, the distances' own deviation is about that spread.
    # The long ones are left out of it, since outliers make those.
    low, middle = np.quantile(distances, [0.16, 0.5])
    return float(middle - low)
