"""Other work, as a multiple of the time of the spanning tree of Gaussian 1M x 3."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, header, peak_bytes, race, row

N = 10**6


def run(data: Path) -> None:
    """Print the table."""
    X, large = cases.gaussian(N, 3), cases.gaussian(10 * N, 3)
    span = mt.spanning_tree(X)
    tree, pairs = mt.cluster_tree(span), np.random.default_rng(0).integers(N, size=(2, N))
    lattice = np.indices((100, 100, 100), float).reshape(3, -1).T.copy()
    exponential = np.geomspace([1e-100, 1e-90, 1e-80], [1e100, 1e90, 1e80], N)

    def hierarchy() -> None:
        built = mt.cluster_tree(span)
        built.cut(0.02)
        built.mergegram()

    jobs: dict[str, Job] = {
        "ClusterTree, a cut and the mergegram": hierarchy,
        "a million merge heights": lambda: tree.merge_height(*pairs),
        "identical rows": partial(mt.spanning_tree, np.ones((N, 3))),
        "a full lattice": partial(mt.spanning_tree, lattice),
        "exponentially spaced points": partial(mt.spanning_tree, exponential),
        "one thread": partial(mt.spanning_tree, X, n_jobs=1),
        "10M x 3": partial(mt.spanning_tree, large),
    }
    header("Work", "Seconds", "Multiple")
    for name, job in jobs.items():
        (base, seconds), _ = race(partial(mt.spanning_tree, X), job, enough=60)
        row(name, seconds, seconds / base)
    print(f"\n10M x 3 takes {peak_bytes(jobs['10M x 3']) / len(large):.0f} bytes a point.")
    _cliffs()


def _cliffs() -> None:
    X, random = cases.gaussian(8000, 3), np.random.default_rng(0)
    header("Case", "Seconds", "Against", "Its seconds")
    times, _ = race(*(partial(kind(800, copy=True).fit, X) for kind in (mt.HDBSCAN, HDBSCAN)))
    row("HDBSCAN(800), 8,000 x 3", times[0], "scikit-learn", times[1])
    for n, columns in ((200_000, 1), (200_000, 2), (20_000, 3), (20_000, 5)):
        distinct = cases.gaussian(n, columns)
        repeated = distinct[random.zipf(1.3, n) % n]
        times, _ = race(*(partial(mt.density_tree, rows) for rows in (repeated, distinct)))
        row(f"density_tree, {n:,} x {columns}, Zipf's law", times[0], "distinct rows", times[1])
