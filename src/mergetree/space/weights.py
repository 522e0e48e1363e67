"""Weights of rows. A whole weight stands for that many copies."""

from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.space.numbers import as_real

SLACK = 1 + 1e-12
"""Sums of weights are raised by this factor, so that ten times 0.1 reaches 1."""


def check_weights(given: Any, n: int) -> Floats:
    """Check that there is a finite weight of 0 or more for each row, and that not all are 0."""
    weights = as_real(given).astype(float)
    if weights.shape not in ((), (n,)):
        raise InputError(
            f"sample_weight must have the shape ({n},), a number for each row, not {weights.shape}."
        )
    weights = np.broadcast_to(weights, n)
    if (is_wrong := ~((weights >= 0) & (weights < 1e290))).any():
        row = int(is_wrong.argmax())
        what = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise InputError(
            f"The weight in row {row} is {what}. It must be a number of 0 or more.", row
        )
    if not weights.any():
        raise InputError("All weights are zero, so no row counts.")
    return weights
