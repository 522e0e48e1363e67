"""Ranks, in which equal values share their mean."""

import numpy as np

from mergetree.runtime.arrays import Floats


def ranks_among(values: Floats, known: Floats) -> Floats:
    """Rank values among the known ones, from 1. A new one falls halfway between two ranks."""
    ordered = np.sort(known)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2
