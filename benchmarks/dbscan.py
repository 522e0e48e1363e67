"""DBSCAN against the package ``dbscan`` and scikit-learn, and the cost of a periodic box."""

from functools import partial
from pathlib import Path

import dbscan
import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row
from mergetree.runtime.arrays import Floats

_N, _MIN_SAMPLES = 10**6, 5
_MOST_FOR_SKLEARN = 200
"""With more neighbours, its lists of them fill the memory."""


def run(data: Path) -> None:
    """Print the tables."""
    mt.DBSCAN().fit(cases.uniform(100, 2))
    header("Case", "Neighbours", "Ours, s", "dbscan, s", "Speed-up", "scikit-learn, s", "Speed-up")
    for make in (cases.uniform, cases.clustered):
        for d in (2, 3):
            for neighbours in (4, 100, 10_000):
                X = make(_N, d)
                _against_both(f"{make.__name__} 1M x {d}", X, neighbours)
    header("Case", "Ours, s", "scikit-learn, s", "Speed-up")
    for name, X in cases.available({"embeddings_20k": lambda: cases.embeddings(data)}):
        fits = (kind(0.3, metric="cosine", n_jobs=-1).fit for kind in (mt.DBSCAN, DBSCAN))
        times, (ours, theirs) = race(
            *(partial(fit, X.astype(np.float32)) for fit in fits), rounds=3
        )
        assert np.mean((ours.labels_ < 0) == (theirs.labels_ < 0)) > 0.999  # Its are float32.
        row(name, *times, times[1] / times[0])
    X = cases.uniform(_N, 3)
    header("Uniform 1M x 3", "Periodic, s", "Open, s", "Ratio")
    for name, job in {
        "Spanning tree": partial(mt.spanning_tree, X),
        "DBSCAN": partial(_dbscan, X),
    }.items():
        times = race(partial(job, box=1), job)[0]
        row(name, *times, times[0] / times[1])


def _dbscan(X: Floats, box: float | None = None) -> None:
    mt.DBSCAN(0.01, box=box).fit(X)


def _against_both(name: str, X: Floats, neighbours: int) -> None:
    """Choose the eps within which a typical row has so many neighbours."""
    reaches = [np.partition(np.linalg.norm(X - x, axis=1), neighbours)[neighbours] for x in X[:9]]
    eps = 1.000001 * np.median(reaches)  # At exactly a pair's distance, rounding would decide.
    jobs = [
        partial(mt.DBSCAN(eps, _MIN_SAMPLES).fit, X),
        partial(dbscan.DBSCAN, X, eps, _MIN_SAMPLES),
    ]
    times, (ours, _) = race(*jobs, rounds=3)
    # SciPy is the referee, since the package misses some core rows in three columns.
    is_core = KDTree(X).query(X, [_MIN_SAMPLES], workers=-1)[0] <= eps
    assert np.array_equal(ours.core_sample_indices_, np.flatnonzero(is_core))
    slowest: list[object] = ["", ""]
    if neighbours <= _MOST_FOR_SKLEARN and name.startswith("uniform"):
        (taken,), _ = race(partial(DBSCAN(eps, n_jobs=-1).fit, X), rounds=1)
        slowest = [taken, taken / times[0]]
    row(name, neighbours, *times, times[1] / times[0], *slowest)
