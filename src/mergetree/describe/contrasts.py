"""Each cluster against the rest, column by column: medians, and how well they are told apart."""

from typing import Any, NamedTuple

import numpy as np

from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.compiling import inline, kernel
from mergetree.runtime.memory import require_memory
from mergetree.runtime.sorting import ascending
from mergetree.runtime.threads import Pool
from mergetree.space.numbers import is_sparse

_ENTRIES_AT_ONCE = 2**24
"""Of a sparse matrix, which is turned into columns a part at a time."""


class Contrasts(NamedTuple):
    """Each has a line for each column and a place for each cluster. Missing values do not count."""

    value: Floats
    rest: Floats
    auc: Floats
    """The chance that a row of the cluster lies above one of the rest, with a tie as a half."""


def contrasts(numbers: Any, labels: Indices, weights: Floats | None, pool: Pool) -> Contrasts:
    """Compare the clusters in dense or sparse columns. Noise is always among the rest."""
    count, width = int(labels.max()) + 1, numbers.shape[1]
    require_memory(24 * width * (count + 1), f"A profile of {count:,} clusters")
    groups = np.where(labels < 0, count, labels).astype(np.int32)
    weights = np.ones(len(labels)) if weights is None else weights
    found = np.empty((width, 3, count + 1))
    if is_sparse(numbers):
        _compare_sparse(numbers, groups, weights, found, pool)
    else:

        def compare(start: int, stop: int) -> None:
            for column in range(start, stop):
                values = np.array(numbers[:, column], float)
                rows = np.flatnonzero(~np.isnan(values)) if np.isnan(values).any() else slice(None)
                _compare_entries(values[rows], groups[rows], weights[rows], found[column])

        pool.ranges(compare, width, 20_000 // len(labels) + 1)
    return Contrasts(*found[:, :, :count].transpose(1, 0, 2))


def _compare_sparse(
    numbers: Any, groups: Indices, weights: Floats, found: Floats, pool: Pool
) -> None:
    """Let one entry in each group stand for all of its zeros."""
    totals = np.bincount(groups, weights, found.shape[2])
    every_group, zeros = np.arange(len(totals), dtype=np.int32), np.zeros(len(totals))
    width = numbers.shape[1]
    step = -(-width // (numbers.nnz // _ENTRIES_AT_ONCE + 1))

    def compare(start: int) -> None:
        part = numbers[:, start : start + step].tocsc()
        part.sum_duplicates()
        for column in range(part.shape[1]):
            entries = slice(*part.indptr[column : column + 2])
            rows = part.indices[entries]
            own_groups, own_weights = groups[rows], weights[rows]
            absent = (totals - np.bincount(own_groups, own_weights, len(totals))).clip(0)
            _compare_entries(
                np.concatenate([part.data[entries], zeros]),
                np.concatenate([own_groups, every_group]),
                np.concatenate([own_weights, absent]),
                found[start + column],
            )

    pool.map(compare, range(0, width, step))


def _compare_entries(values: Array, groups: Indices, weights: Floats, found: Floats) -> None:
    totals = np.bincount(groups, weights, found.shape[1]).astype(float)
    order = ascending(values)
    is_even = weights.min(initial=1) == weights.max(initial=1) > 0
    order = order if is_even else order[weights[order] > 0]
    ordered = values.take(order), groups.take(order), weights.copy() if is_even else weights[order]
    scratch = np.zeros((5, len(totals)))
    _sweep(*ordered, totals, scratch, found)


@kernel
def _sweep(
    values: Floats, groups: Indices, weights: Floats, totals: Floats, scratch: Floats, found: Floats
) -> None:
    """Pass once over the ascending values. ``weights`` ends as their running sum.

    The rest's median lies as much further along as the group's own entries before it weigh.
    """
    seen, ranks, middles, before_low, before_high = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    total = passed = 0.0
    for group in range(len(totals)):
        total += totals[group]
    start = 0
    while start < len(values):
        stop, tied = start, 0.0
        while stop < len(values) and values[stop] == values[start]:
            tied += weights[stop]
            stop += 1
        rank = passed + tied / 2
        for entry in range(start, stop):
            group, weight = groups[entry], weights[entry]
            own, half = seen[group], totals[group] / 2
            ranks[group] += weight * rank
            if own < half <= own + weight:
                middles[group] += values[entry] / 2
            if own <= half < own + weight:
                middles[group] += values[entry] / 2
            if passed - own < total / 2 - half:
                before_low[group] = own + weight
            if passed - own <= total / 2 - half:
                before_high[group] = own + weight
            seen[group] += weight
            passed += weight
            weights[entry] = passed
        start = stop
    for group in range(len(totals)):
        own, others = totals[group], total - totals[group]
        found[0, group] = middles[group] if own > 0 else np.nan
        found[1, group] = found[2, group] = np.nan
        if others > 0:
            low = _first_beyond(weights, others / 2 + before_low[group], True)
            high = _first_beyond(weights, others / 2 + before_high[group], False)
            found[1, group] = values[low] / 2 + values[high] / 2
            found[2, group] = (ranks[group] / own - own / 2) / others


@inline
def _first_beyond(sums: Floats, bound: float, or_equal: bool) -> int:
    low, high = 0, len(sums) - 1
    while low < high:
        middle = (low + high) // 2
        if sums[middle] > bound or (or_equal and sums[middle] == bound):
            high = middle
        else:
            low = middle + 1
    return low
