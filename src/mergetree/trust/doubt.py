"""Whether the data leave the number of clusters open, and what the other answer is."""

import numpy as np

from mergetree.auto.select import select
from mergetree.methods.partition import Partition
from mergetree.neighbours.thresholds import USEFUL_SHARE
from mergetree.runtime.arrays import Indices
from mergetree.runtime.blas import one_blas_thread
from mergetree.trust.stability import Stability

_NEAR_EVEN = 0.15
"""A chance is near even if it is no further from a half."""
_DIFFERENT = 0.2
"""Two numbers of clusters are different answers if they differ by this share."""


def other_answer(found: Partition, stability: Stability | None) -> Indices | None:
    """Give the labels that the chances, or most resamples, make about as plausible as these."""
    if found.selection is None:
        return None
    count = _by_chances(found) or (stability and _by_resamples(found.n_clusters, stability.counts))
    if not count:
        return None
    own = found.selection
    with one_blas_thread():
        labels = select(own.proposals, own.hierarchy, count, own.n_jobs).labels
    if labels.max() + 1 < count and found.cloud:
        labels = found.cloud.divided(labels, count)
    return None if labels.max() == found.labels.max() else labels


def _by_chances(found: Partition) -> int | None:
    """Count the clusters if the splits that are near even went the other way."""
    assert found.selection is not None
    hierarchy, count = found.selection.hierarchy, found.n_clusters
    matters = hierarchy.sizes >= USEFUL_SHARE * len(hierarchy.pieces) / (count + 1)
    margins = hierarchy.p_same[matters] - 1 / 2
    weak = int(((margins > -_NEAR_EVEN) & (margins < 0)).sum())
    undone = int(((margins >= 0) & (margins < _NEAR_EVEN / 3)).sum())
    if max(weak, undone) < _DIFFERENT * count:
        return None
    return max(count - weak, 1) if weak >= undone else count + undone


def _by_resamples(count: int, counts: Indices) -> int | None:
    others = counts[np.abs(counts - count) >= _DIFFERENT * count]
    return int(np.bincount(others).argmax()) if 2 * len(others) > len(counts) else None
