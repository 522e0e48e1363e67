"""The few directions that stand out of the noise, where many columns hide the groups."""

import math

import numpy as np

from mergetree.runtime.arrays import Floats

_FEWEST_COLUMNS, _MOST_DIRECTIONS, _SAMPLE = 6, 12, 2000


def leading_components(rows: Floats) -> Floats | None:
    """Project on the principal axes that pass the Marchenko-Pastur edge, if there are a few."""
    if min(rows.shape) < _FEWEST_COLUMNS:
        return None
    sample = rows[:: len(rows) // _SAMPLE + 1]
    centre = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(sample - centre, full_matrices=False)
    edge = np.median(spreads) * 1.1 * (1 + math.sqrt(min(sample.shape) / max(sample.shape)))
    count = int((spreads > edge).sum())
    if not 0 < count <= _MOST_DIRECTIONS:
        return None
    return np.einsum("ij,kj->ik", rows - centre, axes[:count])
