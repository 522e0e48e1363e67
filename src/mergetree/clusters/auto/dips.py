"""Count whether the density really dips where two branches meet.

The rows around the meeting point are projected on the line between the two sides' centres. The
evidence is the log likelihood ratio for a window between the centres that is emptier than the
windows on both sides of it. On data with one mode it has much the same size in any dimension
and shape, which the heights in the tree do not.
"""

import math
from typing import NamedTuple

import numpy as np

from mergetree.clusters.auto import thresholds
from mergetree.clusters.auto.places import principal_variances
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import inline, kernel

_MOST_ROWS, _AROUND = 512, 8
_SAMPLE_STEP = 16
_QUANTILES, _BETWEEN = np.linspace(0, 1, 16), np.linspace(-0.5, 0.5, 9)


class Dip(NamedTuple):
    """The evidence for a dip, and the shape of the two sides around it."""

    evidence: float = 0.0
    is_chain: bool = False
    """Whether they are thin, so that one chance gap can part them."""
    is_thick: bool = False
    """Whether they are at least half as wide as they are long."""


def find_dip(rows: Floats, tree: ClusterTree, branch: int, rival: int, saddle: Floats) -> Dip:
    """Test a branch's rows against its rival's. Large ones are thinned, with all around them."""
    start, size = tree.layout.start, tree.nodes.size
    step = int(size[branch]) // _MOST_ROWS + 1
    squares, sides = np.empty(len(rows[::step])), np.empty((2, len(rows[::step])), np.bool_)
    runs = np.array([[start[k], start[k] + size[k]] for k in (branch, rival)])
    _survey(rows, step, saddle, start, runs, squares, sides)
    count = int(min(np.count_nonzero(side) for side in sides))
    if count < 2:
        return Dip()
    pair = np.concatenate([_nearest(side, squares, count) for side in sides])
    is_other = np.ones(len(squares), np.bool_)
    is_other[pair] = False
    around = _nearest(is_other, squares, _AROUND * (count + 8))
    near = rows[np.concatenate([pair, around]) * step] - saddle
    return _at_each_scale(near, count)


def _at_each_scale(near: Floats, count: int) -> Dip:
    """Test ever larger patches, until a thin shape gains a dimension: it has begun to fold."""
    evidence, fewest, is_chain = 0.0, 3, False
    for halvings in reversed(range(max((count // thresholds.LEAST_SIZE).bit_length(), 1))):
        size = count >> halvings
        sides = np.stack([near[:size], near[count : count + size]])
        variances = principal_variances(np.vstack(sides - sides.mean(axis=1, keepdims=True)))[:3]
        # Each side is half a patch, which has under a third of the variance across its cut.
        dimensions = int((variances > thresholds.FLAT / 3 * variances[0]).sum())
        is_chain |= dimensions < 2
        if dimensions > fewest:
            break
        evidence, fewest = max(evidence, _evidence(near, count, size)), dimensions
    first, second, *_ = *principal_variances(near[: 2 * count]), 0
    return Dip(evidence, is_chain, not is_chain and second > first / 4)


@kernel
def _survey(
    rows: Floats,
    step: int,
    saddle: Floats,
    start: Indices,
    runs: Indices,
    squares: Floats,
    sides: Flags,
) -> None:
    """Find each thinned row's squared distance to the saddle, and whether it is in each run."""
    for kept in range(len(squares)):
        row, square, place = rows[kept * step], 0.0, start[kept * step]
        for column in range(len(row)):
            square += (row[column] - saddle[column]) ** 2
        squares[kept] = square
        for side in range(2):
            sides[side, kept] = (runs[side, 0] <= place) & (place < runs[side, 1])


def _nearest(is_among: Flags, squares: Floats, count: int) -> Indices:
    # The nearest of all are no further than the nearest of a sample, which spares most of the work.
    sample = squares[::_SAMPLE_STEP][is_among[::_SAMPLE_STEP]]
    if count < len(sample):
        is_among = is_among & (squares <= np.partition(sample, count)[count])
    among = np.flatnonzero(is_among)
    if count < len(among):
        among = among[squares[among].argpartition(count)[:count]]
    return among[squares[among].argsort()]


def _evidence(near: Floats, second_start: int, count: int) -> float:
    """Test the first ``count`` rows of each side, which are the nearest to the saddle."""
    a, b = slice(0, count), slice(second_start, second_start + count)
    start, end = near[a].mean(axis=0), near[b].mean(axis=0)
    length = float(np.linalg.norm(end - start))
    if not length:
        return 0.0
    offsets, direction = (near - (start + end) / 2) / length, (end - start) / length
    along = offsets @ direction
    if count >= 3 * thresholds.LEAST_SIZE and _is_bent(offsets[a], offsets[b], direction):
        return 0.0
    across = np.einsum("ij,ij->i", offsets, offsets) - along**2
    # A row pulls its own side's centre toward it, which in many dimensions would fake a gap.
    pull = ((count / (count - 1)) ** 2 - 1) / 2
    along[a] += pull * across[a]
    along[b] -= pull * across[b]
    is_inside = across <= max(across[a].max(), across[b].max()) + 1e-12
    places = np.sort(along[is_inside & (along >= along[a].min()) & (along <= along[b].max())])
    if len(places) < 5:
        return 0.0
    between = np.searchsorted(places, _BETWEEN)
    marks = np.concatenate([np.rint(_QUANTILES * (len(places) - 1)), between, between - 1])
    ranks = np.unique(marks.clip(0, len(places) - 1)).astype(np.intp)
    return _deepest(ranks, places[ranks])


def _is_bent(a: Floats, b: Floats, direction: Floats) -> bool:
    """Along a curve, projected rows pile up at the ends, and both inner halves lie aside."""
    shifts = [side[: len(side) // 2].mean(axis=0) - side.mean(axis=0) for side in (a, b)]
    first, second = (shift - direction * (shift @ direction) for shift in shifts)
    if first @ second <= 0:
        return False
    outward = (first + second) / np.linalg.norm(first + second)
    error = np.concatenate([a @ outward, b @ outward]).std() / math.sqrt(len(a))
    return math.sqrt(first @ second) > 2 * error


@kernel
def _deepest(ranks: Indices, places: Floats) -> float:
    best = 0.0
    for left in range(len(ranks)):
        for right in range(left + 1, len(ranks)):
            if places[left] >= 0.5 or places[right] <= -0.5:
                continue
            rows, width = ranks[right] - ranks[left], places[right] - places[left]
            before = after = 0.0
            for end in range(left):
                beside = ranks[left] - ranks[end], places[left] - places[end]
                before = max(before, _emptier(rows, width, beside[0], beside[1]))
            for end in range(right + 1, len(ranks) if before > best else 0):
                beside = ranks[end] - ranks[right], places[end] - places[right]
                after = max(after, _emptier(rows, width, beside[0], beside[1]))
            best = max(best, min(before, after))
    return best


@inline
def _emptier(rows: int, width: float, other_rows: int, other_width: float) -> float:
    width *= thresholds.DIP
    rate = (rows + other_rows) / (width + other_width)
    if other_width <= 0 or not rows < rate * width:
        return 0.0
    ours, theirs = rows / (rate * width), other_rows / (rate * other_width)
    return rows * math.log(ours) + other_rows * math.log(theirs)
