"""Running totals of each group of rows, which a merge only has to add up."""

from typing import NamedTuple

import numpy as np

from mergetree.auto.views import View
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.compiling import inline, kernel

SAMPLED = 192
"""What needs the rows themselves is measured on at most this many of a group."""
SHAPE_AXES = 8
"""A group's covariance is kept for this many leading axes."""
SIZE, VOLUME, INNER, SQUARES, SPARSITY, SPARSITY_SQUARED, SMOOTHED, REACH = range(8)
"""The columns of ``totals``. The volume weighs all links, and inner those inside."""


class Groups(NamedTuple):
    """Each array has a line for each group, except the last two, which have one for each row."""

    totals: Floats
    sums: Floats
    """Of the places."""
    neighbour_sums: Floats
    """Of the places, each averaged twice over its neighbours."""
    products: Floats
    sample: Indices
    """The group's first rows, ascending. The rows are in a random order."""
    first: Indices
    following: Indices
    """Leads from a group's first row through all others, to -1."""
    of_row: Indices


def groups_of(view: View, labels: Indices) -> Groups:
    """Total each group."""
    n, width = view.points.shape
    count = int(labels.max()) + 1
    axes = min(SHAPE_AXES, view.n_axes)
    groups = Groups(
        np.zeros((count, 8)),
        np.zeros((count, width)),
        np.zeros((count, width)),
        np.zeros((count, axes, axes)),
        np.empty((count, SAMPLED), np.int32),
        np.full(count, -1, np.int32),
        np.empty(n, np.int32),
        labels.astype(np.int32),
    )
    _add_rows(view, groups)
    return groups


@kernel
def _add_rows(view: View, groups: Groups) -> None:
    for row in range(len(view.points)):
        group = groups.of_row[row]
        totals, point = groups.totals[group], view.points[row]
        if totals[SIZE] < SAMPLED:
            groups.sample[group, int(totals[SIZE])] = row
        groups.following[row] = groups.first[group]
        groups.first[group] = row
        totals[SIZE] += 1
        totals[SPARSITY] += view.sparsity[row]
        totals[SPARSITY_SQUARED] += view.sparsity[row] ** 2
        totals[SMOOTHED] += view.smoothed[row]
        totals[REACH] += view.reach[row]
        for edge in range(view.graph.indptr[row], view.graph.indptr[row + 1]):
            weight = view.graph.data[edge]
            totals[VOLUME] += weight
            totals[INNER] += weight * (groups.of_row[view.graph.indices[edge]] == group)
        for axis in range(len(point)):
            totals[SQUARES] += point[axis] ** 2
            groups.sums[group, axis] += point[axis]
            groups.neighbour_sums[group, axis] += view.blurred[row, axis]
        for i in range(groups.products.shape[1]):
            for j in range(groups.products.shape[1]):
                groups.products[group, i, j] += point[i] * point[j]


@inline
def sample_size(groups: Groups, group: int) -> int:
    """Count the rows in a group's sample."""
    return min(int(groups.totals[group, SIZE]), SAMPLED)


@inline
def absorb(groups: Groups, small: int, large: int, links: float) -> None:
    """Put one group into another, with which it shares links of this weight."""
    _merge_samples(groups, small, large)
    row = last = groups.first[small]
    while row >= 0:
        groups.of_row[row] = large
        last, row = row, groups.following[row]
    groups.following[last] = groups.first[large]
    groups.first[large] = groups.first[small]
    for column in range(groups.totals.shape[1]):
        groups.totals[large, column] += groups.totals[small, column]
    groups.totals[large, INNER] += 2 * links
    for axis in range(groups.sums.shape[1]):
        groups.sums[large, axis] += groups.sums[small, axis]
        groups.neighbour_sums[large, axis] += groups.neighbour_sums[small, axis]
    for i in range(groups.products.shape[1]):
        for j in range(groups.products.shape[1]):
            groups.products[large, i, j] += groups.products[small, i, j]


@inline
def _merge_samples(groups: Groups, small: int, large: int) -> None:
    """Merge from the back, so that no row is overwritten before it has moved."""
    i, j = sample_size(groups, small) - 1, sample_size(groups, large) - 1
    while i >= 0:
        is_small = j < 0 or groups.sample[small, i] > groups.sample[large, j]
        if i + j + 1 < SAMPLED:
            row = groups.sample[small, i] if is_small else groups.sample[large, j]
            groups.sample[large, i + j + 1] = row
        i, j = i - is_small, j - (not is_small)
