"""Density trees with their whole bootstrap, and a field's tree."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gaussian_kde

import mergetree as mt
from benchmarks import cases, samples
from benchmarks.measure import header, race, row
from mergetree.runtime.arrays import Floats


def run(data: Path) -> None:
    """Print the tables."""
    header("Case", "Seconds", "Speed-up on evaluating `gaussian_kde`")
    for n, d in [(50_000, 1), (50_000, 2), (50_000, 3), (10**6, 2)]:
        X = samples.mixture(0.5, 4, 1)(np.random.default_rng(0), n, d)
        (seconds,), _ = race(partial(_with_band, X))
        speedup = race(partial(gaussian_kde(X.T), X.T))[0][0] / seconds if n < 10**6 else ""
        row(f"`density_tree`, {n:,} x {d}", seconds, speedup)
    row(
        "`field_tree`, 2048 x 2048 noise",
        *race(partial(mt.field_tree, cases.gaussian(2048, 2048)))[0],
        "",
    )
    real = {
        "Old Faithful, eruptions": lambda: cases.table(data / "faithful.csv")[:, 0],
        "Old Faithful, waiting": lambda: cases.table(data / "faithful.csv")[:, 1],
        "Old Faithful, both": lambda: cases.table(data / "faithful.csv"),
        "galaxies": lambda: cases.table(data / "galaxies.csv"),
    }
    header("Data", "Bandwidth", "Fewest significant modes in 20 seeds")
    for name, X in cases.available(real):
        fits = [mt.density_tree(X, random_state=seed) for seed in range(20)]
        widths = ", ".join(f"{h:.6g}" for h in fits[0].bandwidth)
        row(name, widths, min(fit.n_significant for fit in fits))


def _with_band(X: Floats) -> float:
    return mt.density_tree(X).band
