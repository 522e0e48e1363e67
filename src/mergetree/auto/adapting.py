"""Other ways to measure a table, in which groups stand out that its own distances blur.

A table's columns are seldom the best coordinates: some have long tails, some repeat each other, and
some are noise. Each transform here is learnt from the rows alone.
"""

import math

import numpy as np

from mergetree.neighbours.places import principal_components
from mergetree.neighbours.thresholds import AXES
from mergetree.runtime.arrays import Floats, Indices
from mergetree.space.rounding import spread_rounded

_FITTED_ROWS, _PROBES, _NEIGHBOURS = 1500, 300, 10
_SHRINKAGE = 0.2
_TAIL = 2
"""In deviations. Up to here values stay much as they are, and beyond they grow as logarithms."""
_MOST_STEPPED_COLUMNS = 64
"""Among more, one column's steps are lost in the distances."""
_AGREEING_AXES = 20


def steps_spread(points: Floats, random: np.random.Generator) -> Floats:
    """Spread the rounded columns that a weight could blow up until each of their steps is a gap."""
    if points.shape[1] > _MOST_STEPPED_COLUMNS:
        return points
    spreads = _spreads(points[:_FITTED_ROWS])
    scores = points[:_FITTED_ROWS] / spreads
    near = _nearest(scores)
    spacing = np.median(np.linalg.norm(scores[: len(near), None] - scores[near], axis=2))
    smooth = spread_rounded(points / spreads, spacing / 4, random)
    return smooth * np.where(spreads < np.inf, spreads, 0)


def tails_drawn_in(points: Floats) -> Floats:
    """Shorten long tails, alike in all columns. The points have a median of 0 and a size near 1."""
    scale = _TAIL * points[:_FITTED_ROWS].clip(-5, 5).std() or 1
    return np.arcsinh(points / scale)


def whitened(points: Floats) -> Floats:
    """Make the steps between neighbours equally long in all directions.

    Directions in which whole groups differ, and neighbours do not, are stretched by that.
    """
    points = principal_components(points, _axes(len(points)))
    for _ in range(2):
        near = _nearest(points[:_FITTED_ROWS])
        steps = (points[: len(near), None] - points[near]).reshape(-1, points.shape[1])
        values, vectors = np.linalg.eigh(steps.T @ steps / len(steps))
        points = points @ (
            vectors / np.sqrt(values + _SHRINKAGE * (values.mean() - values) + 1e-12)
        )
    return principal_components(points, AXES)


def weighed(points: Floats) -> Floats:
    """Weigh each column by how well neighbours agree on it, so that noise counts for little."""
    sample = points[:_FITTED_ROWS]
    scales = 1 / _spreads(sample)
    scores = (sample - sample.mean(axis=0)) * scales
    weights = np.ones(points.shape[1])
    for _ in range(3):
        near = _nearest(principal_components(scores * weights, _AGREEING_AXES, rounds=1))
        theirs = sum(scores[column] for column in near.T) / near.shape[1]
        agreement = (scores[: len(near)] * theirs).mean(axis=0).clip(0.02, 0.98)
        weights = agreement / np.sqrt(1 - agreement)
    return principal_components(points * (scales * weights), _axes(len(points)))


def _spreads(points: Floats) -> Floats:
    """Give each column's deviation, or inf for a constant one, so that dividing takes it out."""
    spreads = points.std(axis=0)
    return np.where(spreads > 1e-6 * spreads.max(), spreads, np.inf)


def _axes(n: int) -> int:
    """With few rows, the later components are noise."""
    return int(np.clip(1.5 * math.sqrt(n), 5, AXES))


def _nearest(points: Floats) -> Indices:
    """List the neighbours of the first rows."""
    probes = np.arange(min(len(points), _PROBES))
    squares = np.einsum("ij,ij->i", points, points)
    distances = squares[probes, None] + squares
    distances -= 2 * points[probes] @ points.T
    distances /= squares.mean() or 1
    distances[probes, probes] = np.inf
    count = min(_NEIGHBOURS, math.isqrt(len(points)))
    # In float32, rounding cannot break a tie, and nor can a change of scale once that is taken out.
    return distances.astype(np.float32).argpartition(count - 1)[:, :count]
