"""The percentage of samples that get a second significant mode at level 0.95."""

from pathlib import Path

import numpy as np

import mergetree as mt
from benchmarks import samples
from benchmarks.measure import header, row

_BIMODAL = {
    "two 4": samples.mixture(0.5, 4, 1),
    "two 5": samples.mixture(0.5, 5, 1),
    "small": samples.mixture(0.08, 5, 0.5),
}
# Dimensions, rows and samples. With many rows, the nodes' masses are resampled.
_SIZES = [
    (1, 200, 400),
    (1, 5000, 200),
    (2, 500, 200),
    (2, 50_000, 20),
    (3, 1000, 40),
    (5, 1000, 40),
]


def run(data: Path) -> None:
    """Print the table. The last three columns are power; all others are false."""
    shapes = samples.UNIMODAL | {"ring": samples.ring} | _BIMODAL
    header("d, n (samples)", *shapes)
    for d, n, count in _SIZES:
        rates = [
            "" if name == "ring" and d != 2 else _percentage(shape, d, n, count)
            for name, shape in shapes.items()
        ]
        row(f"{d}, {n:,} ({count})", *rates)


def _percentage(shape: samples.Shape, d: int, n: int, count: int) -> float:
    random = np.random.default_rng([d, n])
    fits = (mt.density_tree(shape(random, n, d), random_state=seed) for seed in range(count))
    return 100 * sum(fit.n_significant > 1 for fit in fits) / count
