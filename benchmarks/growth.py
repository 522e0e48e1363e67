"""Other work, as a multiple of the time of the spanning tree of Gaussian 1M x 3."""

from functools import partial
from pathlib import Path

import numpy as np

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
