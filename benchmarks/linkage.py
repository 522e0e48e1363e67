"""Ward's linkage against fastcluster's ``linkage_vector``, and against our own spanning tree."""

from functools import partial
from pathlib import Path

import fastcluster
import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import confirm_equal, header, megabytes, race, row
from mergetree.runtime.arrays import Floats

_ward = partial(mt.cluster_tree, linkage="ward")


def run(data: Path) -> None:
    """Print the tables."""
    _ward(cases.gaussian(3000, 3)), _ward(cases.gaussian(3000, 40))
    inputs: cases.Cases = {
        f"{make.__name__} {n:,} x {d}": partial(make, n, d)
        for make, n, d in [
            (cases.gaussian, 500, 3),
            (cases.gaussian, 500, 50),
            (cases.gaussian, 10_000, 3),
            (cases.gaussian, 10_000, 10),
            (cases.gaussian, 10_000, 50),
            (cases.blobs, 20_000, 10),
            (cases.gaussian, 50_000, 3),
            (cases.gaussian, 50_000, 10),
        ]
    }
    inputs["embeddings 10,000 x 384"] = lambda: cases.embeddings(data)[:10_000]
    header("Case", "Ours, s", "fastcluster, s", "Speed-up")
    for name, X in cases.available(inputs):
        times, (ours, theirs) = race(
            partial(_ward, X), partial(fastcluster.linkage_vector, X, "ward")
        )
        confirm_equal(ours.to_linkage()[:, 2], theirs[:, 2])
        row(name, *times, times[1] / times[0])
    large: cases.Cases = {
        "gaussian 100,000 x 3": partial(cases.gaussian, 100_000, 3),
        "gaussian 1M x 3": partial(cases.gaussian, 10**6, 3),
        "growing gaps 1M x 1": _growing_gaps,
        "gaussian 100,000 x 50": partial(cases.gaussian, 100_000, 50),
        "blobs 100,000 x 50": partial(cases.blobs, 100_000, 50),
    }
    header("Case", "Ward, s", "Spanning tree, s", "Ratio", "Ward, MB")
    for name, X in cases.available(large):
        times = race(partial(_ward, X), partial(mt.spanning_tree, X), rounds=3)[0]
        row(name, *times, times[0] / times[1], megabytes(partial(_ward, X)))


def _growing_gaps() -> Floats:
    """Only one pair at a time is each other's nearest."""
    return np.arange(1e6)[:, None] ** 2
